/* Reads a hardware counter without a system call, as perf_event_open(2) lays out. */
#ifndef PROFINJ_SOURCES_COUNTERS_COUNTER_PAGE_H
#define PROFINJ_SOURCES_COUNTERS_COUNTER_PAGE_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "preload/common/format.h"

/*
 * On the event's own thread. False where the kernel must be asked instead: if it forbids `rdpmc`,
 * or shares the counter between events, which needs fresher times than the page has.
 */
static inline bool counter_page_read(const volatile struct perf_event_mmap_page *page,
                                     uint64_t (*rdpmc)(uint32_t index), struct dump_count *count)
{
    /* Signal fences: the kernel changes the page only on the CPU that runs this thread. */
    uint32_t version;
    do {
        version = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        count->enabled_ns = page->time_enabled;
        count->running_ns = page->time_running;
        if (!page->cap_user_rdpmc || !index || count->enabled_ns != count->running_ns)
            return false;
        unsigned unused_bits = 64 - page->pmc_width;
        count->value = page->offset + ((int64_t)(rdpmc(index - 1) << unused_bits) >> unused_bits);
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != version);
    return true;
}

#endif
