/* Asks the kernel which pages are resident. May be called anywhere on a work stack. */
#ifndef PROFINJ_SOURCES_RESIDENCY_PAGES_H
#define PROFINJ_SOURCES_RESIDENCY_PAGES_H

#include "preload/dump/writer.h"
#include "preload/sys/memory.h"

enum {
    PAGES_FEW = 96
};

struct page_count {
    uint64_t resident; /* the bytes of the range that lie in resident pages */
    uint64_t in_spans; /* those in aligned, fully resident spans of huge-page size */
};

/* Before Linux 6.7, counting takes about 1 us for each 16 MB of address space, resident or not. */
#define PAGES_VAST_RANGE (UINT64_C(2) << 30)

/* Whether counting a range takes long beside the faults that made so many bytes resident. */
static inline bool pages_are_sparse(struct address_range range, uint64_t resident)
{
    const uint64_t least_ratio = 64, size = range.end - range.start;
    return size >= PAGES_VAST_RANGE && resident < size / least_ratio;
}

/* A range that is this small may be counted on any stack, and with signals unblocked. */
static inline bool pages_are_few(struct address_range range)
{
    return range.end - range.start <= PAGES_FEW * MIN_PAGE_BYTES;
}

/* Call it for anonymous memory that other processes may touch, before it is counted. */
void pages_note_shared(struct address_range range);

/* False if part of the range is not mapped. In a vast range that may go unnoticed. */
bool pages_count(struct address_range range, struct page_count *count);

/* The resident bytes of a range, or 0 if part of it is not mapped. */
uint64_t pages_resident(struct address_range range);

/* The same for a stack, whose low end need not be mapped. */
uint64_t pages_resident_in_stack(struct address_range stack);

/* Writes a DUMP_RESIDENT record. */
static inline void pages_write(struct writer *writer, struct address_range range,
                               enum dump_resident_when when, struct page_count count,
                               uint64_t represented_bytes)
{
    WRITE_RECORD(writer, DUMP_RESIDENT, .address = range.start, .length = range.end - range.start,
                 .when = when, .bytes = count.resident, .huge_span_bytes = count.in_spans,
                 .represented_bytes = represented_bytes);
}

#endif
