/* Lists a function by source line. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/annotate/listing.h"

/* The function's own file comes first, and what has no line last. */
static int compare_lines(const void *left, const void *right, void *own_file)
{
    const struct frame *a = (*(const struct place_cost *const *)left)->frame;
    const struct frame *b = (*(const struct place_cost *const *)right)->frame;
    if (a->file == b->file)
        return COMPARE(a->line - 1, b->line - 1);
    if (!a->file || !b->file)
        return a->file ? -1 : 1;
    return a->file == own_file ? -1 : b->file == own_file ? 1 : strcmp(a->file, b->file);
}

static const struct cost *cost_of(const struct listing *listing, const char *file, uint32_t line)
{
    const struct place_costs *lines = &listing->costs.lines;
    uint32_t number = id_map_find(&lines->numbers, (uintptr_t)file, line);
    return number ? &lines->items[number - 1].cost : NULL;
}

/* Adds those of the lines that are not there yet. */
static void add_range(struct listing *listing, const char *file, uint64_t first, uint64_t last)
{
    const struct listing_row *previous = listing->count ? &listing->rows[listing->count - 1] : NULL;
    bool continues = previous && previous->file == file && last != 0;
    uint64_t next = continues ? (uint64_t)previous->line + 1 : first;
    /* A mark for the gap would take as much room as one line. */
    bool has_gap = first > next + (listing->context > 0);
    for (uint64_t line = has_gap ? first : next; line <= last; line++) {
        *ARRAY_PUSH(listing->rows, listing->count, listing->capacity) = (struct listing_row){
            .file = file,
            .line = line,
            .cost = cost_of(listing, file, line),
            .follows_gap = has_gap && line == first,
        };
    }
}

/* The context ends with the function, where a brace in the first column shows that end. */
static uint64_t context_end(const struct source_file *source, uint32_t line, uint64_t context)
{
    uint64_t last = line;
    while (last - line < context && last < source->line_count &&
           source_file_line(source, last)[0] != '}')
        last++;
    return last;
}

static void add_hot_line(struct listing *listing, const struct frame *frame)
{
    const struct source_file *source =
        frame->file && frame->line ? listing_source(listing, frame->file) : NULL;
    if (!source || !source_file_line(source, frame->line)) {
        add_range(listing, frame->file, frame->line, frame->line);
        return;
    }
    const struct function *function = listing->choice->function;
    bool is_inside =
        frame->file == function->file && function->line && function->line <= frame->line;
    uint64_t top = is_inside ? function->line : 1;
    if (is_inside && listing->context > 0)
        add_range(listing, frame->file, top, top);
    add_range(listing, frame->file,
              frame->line - top > listing->context ? frame->line - listing->context : top,
              context_end(source, frame->line, listing->context));
}

void listing_add_lines(struct listing *listing)
{
    AUTO_FREE const struct place_cost **hot = NULL;
    size_t count = listing_hot_places(listing, &listing->costs.lines, &hot);
    qsort_r(hot, count, sizeof(*hot), compare_lines, (void *)listing->choice->function->file);
    for (size_t i = 0; i < count; i++)
        add_hot_line(listing, hot[i]->frame);
}
