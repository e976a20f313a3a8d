/* Folded stacks: one line for each, root first, as flamegraph.pl and its relatives read them. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/base/text.h"
#include "analyzer/profile/depth_limit.h"
#include "analyzer/profile/merged_tree.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"

/* Stacks are merged by name, so two functions of one name share a key. */
struct folder {
    const struct profile *profile;
    uint32_t *keys; /* by function id; 0 until it is needed */
    char **names;   /* by key */
    struct name_ids name_ids;
    struct depth_limit limit;
};

static uint32_t function_key(struct folder *folder, const struct function *function)
{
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

static uint32_t name_key(void *state, enum node_id node)
{
    struct folder *folder = state;
    return function_key(folder, folder->profile->nodes[node].frame->function);
}

static void print_stacks(struct folder *folder, const struct merged_tree *tree,
                         const enum merged_id *merged_of, FILE *out)
{
    const struct profile *profile = folder->profile;
    AUTO_FREE struct weight *self =
        merged_tree_self(tree, merged_of, &profile->series[profile->metric]);
    AUTO_FREE enum node_id *examples = xcalloc(tree->count, sizeof(*examples));
    for (enum node_id node = 1; node < profile->node_count; node++)
        examples[merged_of[node]] = node;
    AUTO_FREE const struct profile_node **path = xcalloc(profile_max_depth(profile), sizeof(*path));
    double carry = 0;
    for (enum merged_id leaf = 1; leaf < tree->count; leaf++) {
        uint64_t value = self[leaf].value == 0 ? 0 : round_carrying(self[leaf].value, &carry);
        if (!value)
            continue;
        for (size_t depth = depth_limit_path(&folder->limit, examples[leaf], path); depth-- > 0;) {
            fputs(folder->names[function_key(folder, path[depth]->frame->function)], out);
            fputc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", value);
    }
}

void folded_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct folder folder = {.profile = profile};
    depth_limit_init(&folder.limit, profile, METRIC_BIT(profile->metric));
    size_t function_count = symbols_function_count(profile->symbols);
    AUTO_FREE uint32_t *keys = folder.keys = xcalloc(function_count, sizeof(*keys));
    AUTO_FREE char **names = folder.names = xcalloc(function_count + 1, sizeof(*names));
    struct merged_tree tree = {0};
    AUTO_FREE enum merged_id *merged_of = merged_tree_add(&tree, profile, name_key, &folder);
    print_stacks(&folder, &tree, merged_of, job->out);
    depth_limit_deinit(&folder.limit);
    for (size_t key = 1; key <= function_count; key++)
        free(names[key]);
    name_ids_deinit(&folder.name_ids);
    merged_tree_deinit(&tree);
}
