#include "analyzer/memory/fault_hints.h"

#include <math.h>

#include "analyzer/base/alloc.h"

struct hinted_pages {
    double count;
    bool is_listed;
};

void fault_hints_deinit(struct fault_hints *hints)
{
    free(hints->pages);
    free(hints->changed);
    *hints = (struct fault_hints){0};
}

void fault_hints_add(struct fault_hints *hints, uint32_t stack, double pages)
{
    if (stack >= hints->page_capacity)
        hints->pages =
            array_reserve(hints->pages, sizeof(*hints->pages), stack + 1, &hints->page_capacity);
    if (!hints->pages[stack].is_listed)
        *ARRAY_PUSH(hints->changed, hints->changed_count, hints->changed_capacity) = stack;
    hints->pages[stack].is_listed = true;
    hints->pages[stack].count += pages;
}

static bool is_small(const struct block *block)
{
    return !(block->flags & BLOCK_MAPPING) && block->size < DUMP_MIN_WATCHED_BLOCK;
}

static void block_began(void *state, const struct block *block)
{
    struct fault_hints *hints = state;
    if (is_small(block)) {
        fault_hints_add(hints, block->origin.stack, block_bytes(block) / DUMP_PAGE);
    } else if (block->flags & DUMP_MAP_FILE) {
        hints->has_several_file_stacks |=
            hints->mapped_file_bytes && hints->file_stack != block->origin.stack;
        hints->file_stack = block->origin.stack;
        hints->mapped_file_bytes += block->size;
    }
}

static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    (void)time_ns;
    struct fault_hints *hints = state;
    if (block->flags & BLOCK_AT_EXIT)
        return;
    if (is_small(block))
        fault_hints_add(hints, block->origin.stack, -block_bytes(block) / DUMP_PAGE);
    else if (block->flags & DUMP_MAP_FILE)
        hints->mapped_file_bytes -= block->size;
}

void fault_hints_listen(struct fault_hints *hints, struct heap *heap)
{
    heap_listen(heap, (struct heap_listener){hints, block_began, block_ended});
}

/* Takes whole faults from some pages, if there are any. */
static bool take(double *pages, double *faults)
{
    if (*pages < 1)
        return false;
    *faults = fmin(*faults, floor(*pages));
    *pages -= *faults;
    return true;
}

uint32_t fault_hints_take(struct fault_hints *hints, struct profile *profile, double *faults)
{
    uint32_t most = 0;
    for (size_t i = 0; i < hints->changed_count; i++)
        if (!most || hints->pages[hints->changed[i]].count > hints->pages[most].count)
            most = hints->changed[i];
    if (most && take(&hints->pages[most].count, faults))
        return most;
    if (!hints->mapped_file_bytes || !take(&hints->file_pages, faults))
        return 0;
    return hints->has_several_file_stacks ? profile_label(profile, 0, NODE_LABEL, "[mapped files]")
                                          : hints->file_stack;
}

void fault_hints_clear(struct fault_hints *hints)
{
    while (hints->changed_count)
        hints->pages[hints->changed[--hints->changed_count]] = (struct hinted_pages){0};
    hints->file_pages = 0;
}
