#include "analyzer/analyses/memory/fault_hints.h"

#include <math.h>

#include "analyzer/analyses/memory/inheritance.h"
#include "analyzer/base/alloc.h"

void fault_hints_deinit(struct fault_hints *hints)
{
    free(hints->pages);
    free(hints->changed);
    *hints = (struct fault_hints){.loader = hints->loader};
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

static void site_was_active(void *state, struct memory_event event)
{
    struct fault_hints *hints = state;
    const struct site_activity *activity = &event.site->activity;
    gain(pages_of(hints, event.site->context.stack),
         (activity->bytes - activity->freed_bytes) / loader_page_size(hints->loader));
}

static void block_began(void *state, struct memory_event event)
{
    struct fault_hints *hints = state;
    if (!(event.block->flags & DUMP_MAP_FILE))
        return;
    enum dump_stack stack = event.block->context.stack;
    hints->has_several_file_stacks |= hints->mapped_file_bytes && hints->file_stack != stack;
    hints->file_stack = stack;
    hints->mapped_file_bytes += event.block->size;
}

static void block_ended(void *state, struct memory_event event)
{
    struct fault_hints *hints = state;
    if (event.block->flags & DUMP_MAP_FILE && !(event.block->flags & BLOCK_AT_EXIT))
        hints->mapped_file_bytes -= event.block->size;
}

void fault_hints_subscribe(struct fault_hints *hints, struct loader *loader)
{
    hints->loader = loader;
    memory_subscribe(loader, LARGE_BLOCK_BEGAN, block_began, hints);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, block_ended, hints);
    memory_subscribe(loader, SITE_WAS_ACTIVE, site_was_active, hints);
}

/* Matches a whole number of faults to pages. Returns false if less than one page is left. */
static bool take(double *pages, double *faults)
{
    if (*pages < 1)
        return false;
    *faults = fmin(*faults, floor(*pages));
    *pages -= *faults;
    return true;
}

enum loader_stack fault_hints_take(struct fault_hints *hints, double *faults)
{
    enum dump_stack most = 0;
    for (size_t i = 0; i < hints->changed_count; i++)
        if (!most || hints->pages[hints->changed[i]].count > hints->pages[most].count)
            most = hints->changed[i];
    if (most && take(&hints->pages[most].count, faults))
        return loader_stack_of(most);
    enum loader_stack inherited = inherited_shared_stack(hints->loader);
    if ((!hints->mapped_file_bytes && !inherited) || !take(&hints->files.count, faults))
        return 0;
    if (!hints->mapped_file_bytes)
        return inherited;
    return hints->has_several_file_stacks || inherited
               ? loader_label(hints->loader, 0, NODE_LABEL, "[mapped files]")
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
