/* Folded stacks: one line for each, root first, as flamegraph.pl and its relatives read them. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/base/text.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"

/* A stack of names. Nodes that differ only in their address share one. */
struct folded_stack {
    const char *name;
    uint32_t parent;
    double value;
};

struct folded_name {
    char *text;
    uint32_t id; /* the same for two functions of one name */
};

struct folder {
    struct folded_stack *stacks;
    size_t count;
    struct folded_name *names; /* by function id */
    struct name_ids name_ids;
    struct id_map stack_ids;
};

static const struct folded_name *name_of(struct folder *folder, const struct function *function)
{
    struct folded_name *name = &folder->names[function->id];
    if (name->text)
        return name;
    name->text = text_escaped(function->name);
    /* The format has no way to escape its separator. */
    for (char *at = name->text; (at = strchr(at, ';'));)
        *at = ':';
    name->id = name_id(&folder->name_ids, name->text);
    return name;
}

static void fold(struct folder *folder, const struct profile *profile)
{
    AUTO_FREE struct weight *weights = profile_self_weights(profile, profile->metric);
    AUTO_FREE uint32_t *stack_of = xcalloc(profile->node_count, sizeof(*stack_of));
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct folded_name *name = name_of(folder, profile->nodes[i].frame->function);
        uint32_t parent = stack_of[profile->nodes[i].parent];
        stack_of[i] = id_map_find(&folder->stack_ids, name->id, parent);
        if (!stack_of[i]) {
            stack_of[i] = folder->count++;
            folder->stacks[stack_of[i]] = (struct folded_stack){name->text, parent, 0};
            id_map_put(&folder->stack_ids, name->id, parent, stack_of[i]);
        }
        folder->stacks[stack_of[i]].value += weights[i].value;
    }
}

static void print_stacks(const struct folder *folder, size_t max_depth, FILE *out)
{
    AUTO_FREE const char **path = xcalloc(max_depth, sizeof(*path));
    double carry = 0;
    for (size_t i = 1; i < folder->count; i++) {
        if (folder->stacks[i].value == 0)
            continue;
        uint64_t value = round_carrying(folder->stacks[i].value, &carry);
        size_t depth = 0;
        for (uint32_t at = i; at && value; at = folder->stacks[at].parent)
            path[depth++] = folder->stacks[at].name;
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
    struct folder folder = {.stacks = xcalloc(profile->node_count, sizeof(*folder.stacks)),
                            .count = 1,
                            .names = xcalloc(function_count, sizeof(*folder.names))};
    fold(&folder, profile);
    print_stacks(&folder, profile_max_depth(profile), job->out);
    for (size_t i = 0; i < function_count; i++)
        free(folder.names[i].text);
    free(folder.names);
    free(folder.stacks);
    name_ids_deinit(&folder.name_ids);
    id_map_deinit(&folder.stack_ids);
}
