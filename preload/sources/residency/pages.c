#include "preload/sources/residency/pages.h"

#include <sys/ioctl.h>

#include "preload/sys/descriptors.h"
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

/* The PAGEMAP_SCAN request of Linux 6.7; older headers lack it. */
struct pagemap_scan {
    uint64_t size, flags, start, end, walk_end;
    uint64_t regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, returned; /* categories of pages */
};

#define PAGEMAP_SCAN_REQUEST _IOWR('f', 16, struct pagemap_scan)
#define PAGEMAP_PRESENT (1 << 3)

static _Atomic bool has_vast_shared_range;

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

/* Leaves out the parts of the first and last pages that lie outside the range. */
static void trim_ends(struct address_range range, uint8_t first, uint8_t last,
                      struct page_count *count)
{
    if (first & 1)
        count->resident -= range.start - page_round_down(range.start);
    if (last & 1)
        count->resident -= page_round_up(range.end) - range.end;
}

static NOINLINE bool count_few(struct address_range range, struct page_count *count)
{
    uint8_t pages[PAGES_FEW + 1] = {0};
    size_t size = page_round_up(range.end) - page_round_down(range.start);
    if (SYSCALL(SYS_mincore, page_round_down(range.start), size, pages) != 0)
        return false;
    size_t page_count = size / page_size();
    for (size_t i = 0; i < page_count; i++)
        count->resident += (pages[i] & 1) * page_size();
    trim_ends(range, pages[0], pages[page_count - 1], count);
    return true;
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
    trim_ends(range, batch.pages[first], batch.pages[last], count);
    return true;
}

/*
 * The first resident page of a range, or its end. Unlike mincore, the scan passes over empty page
 * tables. If the kernel refuses it, this closes `pagemap`, and skips nothing.
 */
static uintptr_t skip_absent(int *pagemap, struct address_range range)
{
    if (*pagemap < 0 || range.start >= range.end)
        return range.start;
    struct {
        uint64_t start, end, categories;
    } region = {.start = range.end};
    struct pagemap_scan scan = {.size = sizeof(scan),
                                .start = range.start,
                                .end = page_round_up(range.end),
                                .regions = (uintptr_t)&region,
                                .region_count = 1,
                                .max_pages = 1,
                                .all_of = PAGEMAP_PRESENT,
                                .returned = PAGEMAP_PRESENT};
    if (SYSCALL(SYS_ioctl, *pagemap, PAGEMAP_SCAN_REQUEST, &scan) >= 0)
        return region.start;
    descriptors_close_brief(*pagemap);
    *pagemap = -1;
    return range.start;
}

static bool is_vast(struct address_range range)
{
    return range.end - range.start >= PAGES_VAST_RANGE;
}

void pages_note_shared(struct address_range range)
{
    if (is_vast(range))
        has_vast_shared_range = true;
}

static NOINLINE bool count_batches(struct address_range range, struct page_count *count)
{
    /* The scan sees only this process's page tables, and so not what others have touched. */
    bool may_skip = is_vast(range) && !has_vast_shared_range;
    int pagemap = may_skip ? descriptors_open_briefly("/proc/thread-self/pagemap", O_RDONLY) : -1;
    bool is_mapped = true;
    while (is_mapped && range.start < range.end) {
        uintptr_t end = MIN(range.end - 1, range.start | (batch_bytes() - 1)) + 1;
        is_mapped = count_batch((struct address_range){range.start, end}, count);
        range.start = skip_absent(&pagemap, (struct address_range){end, range.end});
    }
    descriptors_close_brief(pagemap);
    return is_mapped;
}

bool pages_count(struct address_range range, struct page_count *count)
{
    *count = (struct page_count){0};
    if (range.start >= range.end)
        return true;
    return pages_are_few(range) ? count_few(range, count) : count_batches(range, count);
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
