#include "analyzer/analyses/measure/process_tree.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "preload/common/compiler.h"

static void add_images(struct process_tree *tree, const struct profile *profile)
{
    struct name_ids hosts = {0};
    struct id_map latest = {0};
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *image = &profile->processes[i];
        const struct dump_header *header = &image->dump->header;
        if (!image->is_selected)
            continue;
        uint32_t host = name_id(&hosts, header->host);
        uint32_t index = id_map_find(&latest, header->pid, host);
        if (!index || header->flags & DUMP_FORKED ||
            tree->nodes[index].last->dump->header.end == DUMP_END_EXIT) {
            uint32_t parent = id_map_find(&latest, header->parent_pid, host);
            index = tree->count++;
            tree->nodes[index] = (struct process_node){
                .first = image, .parent = parent, .depth = tree->nodes[parent].depth + 1};
            id_map_put(&latest, header->pid, host, index);
        }
        struct process_node *node = &tree->nodes[index];
        tree->node_of_image[i] = index;
        node->last = image;
        node->cpu_ns += usage_cpu_ns(&image->status.usage);
        node->faults += usage_faults(&image->status.usage);
        node->peak_resident = MAX(node->peak_resident, image->status.peak_resident);
    }
    id_map_deinit(&latest);
    name_ids_deinit(&hosts);
}

void process_tree_init(struct process_tree *tree, const struct profile *profile)
{
    *tree = (struct process_tree){xcalloc(profile->process_count + 1, sizeof(*tree->nodes)), 1,
                                  xcalloc(profile->process_count, sizeof(*tree->order)),
                                  xcalloc(profile->process_count, sizeof(*tree->node_of_image))};
    add_images(tree, profile);
    AUTO_FREE uint32_t *next_child = xcalloc(tree->count, sizeof(*next_child));
    AUTO_FREE uint32_t *sibling = xcalloc(tree->count, sizeof(*sibling));
    for (size_t i = tree->count - 1; i > 0; i--) {
        struct process_node *node = &tree->nodes[i];
        node->total_ns += node->cpu_ns;
        tree->nodes[node->parent].total_ns += node->total_ns;
        sibling[i] = next_child[node->parent];
        next_child[node->parent] = i;
    }
    for (uint32_t at = 0, placed = 0; at || next_child[0];) {
        uint32_t child = next_child[at];
        if (child) {
            next_child[at] = sibling[child];
            tree->order[placed++] = child;
        }
        at = child ? child : tree->nodes[at].parent;
    }
}

void process_tree_deinit(struct process_tree *tree)
{
    free(tree->nodes);
    free(tree->order);
    free(tree->node_of_image);
}

struct process_counts process_counts(const struct profile *profile)
{
    struct process_tree tree;
    process_tree_init(&tree, profile);
    size_t processes = tree.count - 1, execs = profile->totals.process_count - processes;
    process_tree_deinit(&tree);
    return (struct process_counts){processes, SATURATING_SUB(profile->totals.thread_count, execs)};
}
