#include "analyzer/analyses/memory/fault_hints.h"

#include <math.h>

#include "analyzer/base/alloc.h"

void fault_hints_deinit(struct fault_hints *hints)
{
    free(hints->pages);
    free(hints->changed);
    *hints = (struct fault_hints){0};
}

static void gain(struct hinted_pages *pages, double count)
{
    pages->count += count;
    pages->gained += count;
}

static struct hinted_pages *pages_of(struct fault_hints *hints, enum dump_stack stack)
{
    if (stack >= hints->page_capacity)
        hints->pages =
            array_reserve(hints->pages, sizeof(*hints->pages), stack + 1, &hints->page_capacity);
    if (!hints->pages[stack].is_listed)
        *ARRAY_PUSH(hints->changed, hints->changed_count, hints->changed_capacity) = stack;
    hints->pages[stack].is_listed = true;
    return &hints->pages[stack];
}

void fault_hints_debit(struct fault_hints *hints, enum dump_stack stack, double faults)
{
    pages_of(hints, stack)->count -= faults;
}

void fault_hints_add_file_pages(struct fault_hints *hints, double pages)
{
    gain(&hints->files, fmax(pages, 0));
}

static void small_blocks_flowed(void *state, const struct sample_context *site,
                                const struct heap_activity *activity, uint64_t time_ns)
{
    (void)time_ns;
    gain(pages_of(state, site->stack), (activity->bytes - activity->freed_bytes) / DUMP_PAGE);
}

static void block_began(void *state, const struct block *block)
{
    struct fault_hints *hints = state;
    if (!(block->flags & DUMP_MAP_FILE))
        return;
    hints->has_several_file_stacks |=
        hints->mapped_file_bytes && hints->file_stack != block->context.stack;
    hints->file_stack = block->context.stack;
    hints->mapped_file_bytes += block->size;
}

static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    (void)time_ns;
    struct fault_hints *hints = state;
    if (block->flags & DUMP_MAP_FILE && !(block->flags & BLOCK_AT_EXIT))
        hints->mapped_file_bytes -= block->size;
}

void fault_hints_listen(struct fault_hints *hints, struct heap *heap)
{
    heap_listen_to_large(
        heap, (struct heap_listener){hints, block_began, block_ended, small_blocks_flowed});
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

enum loader_stack fault_hints_take(struct fault_hints *hints, struct loader *loader, double *faults)
{
    enum dump_stack most = 0;
    for (size_t i = 0; i < hints->changed_count; i++)
        if (!most || hints->pages[hints->changed[i]].count > hints->pages[most].count)
            most = hints->changed[i];
    if (most && take(&hints->pages[most].count, faults))
        return loader_stack_of(most);
    if (!hints->mapped_file_bytes || !take(&hints->files.count, faults))
        return 0;
    return hints->has_several_file_stacks ? loader_label(loader, 0, NODE_LABEL, "[mapped files]")
                                          : loader_stack_of(hints->file_stack);
}

static void age(struct hinted_pages *pages)
{
    pages->count = fmax(fmin(pages->count, pages->gained), 0);
    pages->gained = 0;
}

void fault_hints_age(struct fault_hints *hints)
{
    size_t kept = 0;
    for (size_t i = 0; i < hints->changed_count; i++) {
        struct hinted_pages *pages = &hints->pages[hints->changed[i]];
        age(pages);
        pages->is_listed = pages->count > 0;
        if (pages->is_listed)
            hints->changed[kept++] = hints->changed[i];
    }
    hints->changed_count = kept;
    age(&hints->files);
}
