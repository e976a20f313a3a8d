#include "analyzer/profile/row_tree.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"

struct row_maker {
    struct rows *rows;
    size_t capacity;
    struct id_map row_ids;
    struct id_map line_ids;
    struct name_ids names;
};

static uint32_t row_for(struct row_maker *maker, const void *key, uint32_t number,
                        const struct row *row)
{
    uint32_t id = id_map_intern(&maker->row_ids, (uintptr_t)key, number);
    if (id > maker->rows->count)
        *ARRAY_PUSH(maker->rows->items, maker->rows->count, maker->capacity) = *row;
    return id;
}

static uint32_t row_of_function(struct row_maker *maker, const struct function *function,
                                bool is_system)
{
    return row_for(maker, function, 0,
                   &(struct row){function, function->file, function->line,
                                 .module = function->module, .is_system = is_system});
}

static uint32_t row_of_line(struct row_maker *maker, const struct frame *frame)
{
    uint32_t line = id_map_intern(&maker->line_ids, (uintptr_t)frame->file, frame->line);
    return row_for(maker, frame->function, line,
                   &(struct row){frame->function, frame->file, frame->line,
                                 .module = frame->function->module, .is_system = frame->is_system});
}

static uint32_t row_of_node(struct row_maker *maker, enum row_key by,
                            const struct profile_node *node)
{
    const struct frame *frame = node->frame;
    const struct module *module = frame->function->module;
    if (node->kind == NODE_STATE)
        return 0;
    if (node->kind == NODE_LABEL)
        return row_for(maker, frame->function, 0,
                       &(struct row){.function = frame->function, .is_label = true});
    if (by == BY_FUNCTION)
        return row_of_function(maker, frame->function, frame->is_system);
    if (by == BY_LINE)
        return row_of_line(maker, frame);
    if (by == BY_FILE && frame->file)
        return row_for(maker, frame->file, 0, &(struct row){.file = frame->file});
    return row_for(maker, module, 0, &(struct row){.module = module});
}

static uint32_t row_of_thread(struct row_maker *maker, const struct row_tree *tree,
                              const struct profile_thread *thread)
{
    const struct profile_process *process = &tree->profile->processes[thread->process];
    if (tree->options->by == BY_THREAD)
        return row_for(maker, thread, 0, &(struct row){.thread = thread, .process = process});
    if (tree->options->by == BY_PROCESS)
        return row_for(maker, process, 0, &(struct row){.process = process});
    const char *name = tree->options->by == BY_HOST ? process->dump->header.host : process->program;
    return row_for(maker, NULL, name_id(&maker->names, name), &(struct row){.process = process});
}

static bool groups_code(enum row_key by)
{
    return by == BY_FUNCTION || by == BY_LINE || by == BY_FILE || by == BY_MODULE;
}

static struct row_node make_node(struct row_maker *maker, const struct row_tree *tree,
                                 uint32_t index)
{
    const struct profile *profile = tree->profile;
    if (groups_code(tree->options->by)) {
        const struct profile_node *node = &profile->nodes[index];
        return (struct row_node){node->parent, .row = row_of_node(maker, tree->options->by, node)};
    }
    if (tree->options->by != BY_REGION)
        return (struct row_node){.row = row_of_thread(maker, tree, &profile->threads[index - 1])};
    const struct profile_region *region = &profile->regions[index - 1];
    return (struct row_node){region->parent ? region->parent + 1 : 0,
                             .row = row_for(maker, NULL, name_id(&maker->names, region->name),
                                            &(struct row){.region = region})};
}

uint32_t row_tree_node_of(const struct row_tree *tree, const struct profile_entry *entry)
{
    if (!groups_code(tree->options->by))
        return 1 + (tree->options->by == BY_REGION ? entry->region : entry->thread);
    const struct rows_options *options = tree->options;
    enum node_id (*leaf_of)(const struct profile *, enum node_id) =
        options->user_code ? profile_user_leaf : profile_code_leaf;
    enum node_id leaf = leaf_of(tree->profile, entry->stack);
    while (options->skipped && options->skipped[leaf])
        leaf = leaf_of(tree->profile, tree->profile->nodes[leaf].parent);
    return leaf;
}

static void mark_namesakes(struct rows *rows)
{
    struct name_ids names = {0};
    AUTO_FREE const struct module **modules = xcalloc(rows->count + 1, sizeof(*modules));
    AUTO_FREE bool *is_shared = xcalloc(rows->count + 1, sizeof(*is_shared));
    AUTO_FREE uint32_t *ids = xcalloc(rows->count + 1, sizeof(*ids));
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        if (!row->function || row->is_label)
            continue;
        uint32_t id = ids[i] = name_id(&names, row->function->name);
        is_shared[id] |= modules[id] && modules[id] != row->module;
        modules[id] = row->module;
    }
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].has_namesake = is_shared[ids[i]];
    name_ids_deinit(&names);
}

/* Walks the tree depth first, and counts how often each row occurs on the path from the root. */
void row_nodes_mark_outermost(struct row_node *nodes, size_t count, size_t row_count)
{
    AUTO_FREE uint32_t *next_child = xcalloc(count, sizeof(*next_child));
    AUTO_FREE uint32_t *sibling = xcalloc(count, sizeof(*sibling));
    AUTO_FREE uint32_t *open = xcalloc(row_count + 1, sizeof(*open));
    for (size_t i = count - 1; i > 0; i--) {
        sibling[i] = next_child[nodes[i].parent];
        next_child[nodes[i].parent] = i;
    }
    for (uint32_t at = 0; at || next_child[0];) {
        uint32_t child = next_child[at];
        if (child) {
            next_child[at] = sibling[child];
            nodes[child].is_outermost = open[nodes[child].row]++ == 0 && nodes[child].row;
            at = child;
        } else {
            open[nodes[at].row]--;
            at = nodes[at].parent;
        }
    }
}

void row_tree_init(struct row_tree *tree, struct rows *rows)
{
    const struct profile *profile = tree->profile;
    enum row_key by = tree->options->by;
    tree->node_count = groups_code(by)   ? profile->node_count
                       : by == BY_REGION ? profile->region_count + 1
                                         : profile->thread_count + 1;
    tree->nodes = xcalloc(tree->node_count, sizeof(*tree->nodes));
    struct row_maker maker = {.rows = rows};
    for (size_t i = 1; i < tree->node_count; i++)
        tree->nodes[i] = make_node(&maker, tree, i);
    for (size_t i = 0; by == BY_FUNCTION && i < profile->call_count; i++) {
        uint32_t id = row_of_function(&maker, profile->calls[i].function, false);
        rows->items[id - 1].has_calls = true;
        rows->items[id - 1].calls = profile->calls[i].count;
    }
    id_map_deinit(&maker.row_ids);
    id_map_deinit(&maker.line_ids);
    name_ids_deinit(&maker.names);
    row_nodes_mark_outermost(tree->nodes, tree->node_count, rows->count);
    mark_namesakes(rows);
}

void row_tree_deinit(struct row_tree *tree)
{
    free(tree->nodes);
}
