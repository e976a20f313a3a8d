#include "preload/sources/residency/pages.h"

#include "preload/sys/syscall.h"

enum {
    /* The most pages that mincore handles in one pass. */
    BATCH_PAGES = 4096,
    FIRST_STACK_STEP = 128 << 10,
};

/* One byte for each page of an aligned batch; its low bit tells whether the page is resident. */
union batch {
    uint8_t pages[BATCH_PAGES];
    uint64_t words[BATCH_PAGES / sizeof(uint64_t)];
};

static size_t batch_bytes(void)
{
    return BATCH_PAGES * page_size();
}

static size_t count_span(const union batch *batch, size_t span, size_t span_pages)
{
    const size_t word_count = span_pages / sizeof(uint64_t);
    const uint64_t each_byte = 0x0101010101010101, each_pair = 0x0001000100010001;
    const uint64_t low_of_pairs = 0xff * each_pair;
    /* Adds eight bytes in parallel, then folds the eight sums into four, and those into one. */
    uint64_t sums = 0;
    for (size_t i = 0; i < word_count; i++)
        sums += batch->words[span * word_count + i] & each_byte;
    return ((sums & low_of_pairs) + (sums >> 8 & low_of_pairs)) * each_pair >> 48;
}

/* For a range that lies within one batch. */
static bool count_batch(struct address_range range, struct page_count *count)
{
    union batch batch = {0};
    size_t span_pages = DUMP_HUGE_PAGE / page_size();
    size_t first = range.start % batch_bytes() / page_size();
    size_t last = (range.end - 1) % batch_bytes() / page_size();
    if (SYSCALL(SYS_mincore, page_round_down(range.start), (last + 1 - first) * page_size(),
                batch.pages + first) != 0)
        return false;
    for (size_t span = first / span_pages; span <= last / span_pages; span++) {
        size_t pages = count_span(&batch, span, span_pages);
        count->resident += pages * page_size();
        count->in_spans += pages == span_pages ? DUMP_HUGE_PAGE : 0;
    }
    if (batch.pages[first] & 1)
        count->resident -= range.start - page_round_down(range.start);
    if (batch.pages[last] & 1)
        count->resident -= page_round_up(range.end) - range.end;
    return true;
}

bool pages_count(struct address_range range, struct page_count *count)
{
    *count = (struct page_count){0};
    while (range.start < range.end) {
        uintptr_t end = MIN(range.end - 1, range.start | (batch_bytes() - 1)) + 1;
        if (!count_batch((struct address_range){range.start, end}, count))
            return false;
        range.start = end;
    }
    return true;
}

uint64_t pages_resident(struct address_range range)
{
    struct page_count count;
    return pages_count(range, &count) ? count.resident : 0;
}

uint64_t pages_resident_in_stack(struct address_range stack)
{
    struct page_count count;
    if (pages_count(stack, &count))
        return count.resident;
    /* Search down for the mapped part: the step doubles until mincore fails, and then halves. */
    uint64_t resident = 0;
    bool has_failed = false;
    for (uintptr_t step = FIRST_STACK_STEP; step >= page_size() && stack.start < stack.end;
         step = has_failed ? step / 2 : step * 2) {
        struct address_range part = {MAX(stack.start, SATURATING_SUB(stack.end, step)), stack.end};
        if (pages_count(part, &count)) {
            resident += count.resident;
            stack.end = part.start;
        } else {
            has_failed = true;
        }
    }
    return resident;
}
