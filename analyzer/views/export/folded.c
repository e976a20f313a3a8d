/* Folded stacks: one line for each, root first, as flamegraph.pl and its relatives read them. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/base/text.h"
#include "analyzer/profile/merged_tree.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"

/* Stacks are merged by name, so two functions of one name share a key. */
struct folder {
    const struct profile *profile;
    uint32_t *keys; /* by function id; 0 until it is needed */
    char **names;   /* by key */
    struct name_ids name_ids;
};

static uint32_t name_key(void *state, enum node_id node)
{
    struct folder *folder = state;
    const struct function *function = folder->profile->nodes[node].frame->function;
    uint32_t *key = &folder->keys[function->id];
    if (*key)
        return *key;
    AUTO_FREE char *name = text_escaped(function->name);
    /* The format has no way to escape its separator. */
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    *key = name_id(&folder->name_ids, name);
    if (!folder->names[*key])
        folder->names[*key] = xstrdup(name);
    return *key;
}

static void print_stacks(const struct folder *folder, const struct merged_tree *tree,
                         const struct weight *self, FILE *out)
{
    AUTO_FREE const char **path = xcalloc(profile_max_depth(folder->profile), sizeof(*path));
    double carry = 0;
    for (enum merged_id leaf = 1; leaf < tree->count; leaf++) {
        if (self[leaf].value == 0)
            continue;
        uint64_t value = round_carrying(self[leaf].value, &carry);
        size_t depth = 0;
        for (enum merged_id at = leaf; at && value; at = tree->nodes[at].parent)
            path[depth++] = folder->names[tree->nodes[at].key];
        while (depth-- > 0) {
            fputs(path[depth], out);
            fputc(depth ? ';' : ' ', out);
        }
        if (value)
            fprintf(out, "%" PRIu64 "\n", value);
    }
}

void folded_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    size_t function_count = symbols_function_count(profile->symbols);
    AUTO_FREE uint32_t *keys = xcalloc(function_count, sizeof(*keys));
    AUTO_FREE char **names = xcalloc(function_count + 1, sizeof(*names));
    struct folder folder = {profile, keys, .names = names};
    struct merged_tree tree = {0};
    AUTO_FREE enum merged_id *merged_of = merged_tree_add(&tree, profile, name_key, &folder);
    AUTO_FREE struct weight *self =
        merged_tree_self(&tree, merged_of, &profile->series[profile->metric]);
    print_stacks(&folder, &tree, self, job->out);
    for (size_t key = 1; key <= function_count; key++)
        free(names[key]);
    name_ids_deinit(&folder.name_ids);
    merged_tree_deinit(&tree);
}
