#include "preload/dump/spare_pages.h"

#include "preload/dump/process.h"
#include "preload/sys/memory.h"

enum {
    BATCH_PAGES = 16
};

/* A spare page holds its offset in the file where a chunk has its timestamp. */
static struct chunk_mapping mapping_of(uintptr_t page)
{
    struct dump_chunk *chunk = (struct dump_chunk *)page;
    return (struct chunk_mapping){chunk, chunk->start_timestamp, page_size()};
}

static bool take_from_new_batch(struct chunk_mapping *mapping, size_t pages)
{
    struct chunk_mapping batch = {0};
    if (!dump_file_next_chunk(&batch, page_size(), pages * page_size()))
        return false;
    uintptr_t first = (uintptr_t)batch.chunk;
    for (size_t at = 0; at < batch.size; at += page_size())
        ((struct dump_chunk *)(first + at))->start_timestamp = batch.offset + at;
    *mapping = mapping_of(first);

    /* Another thread may have mapped a batch meanwhile. */
    uintptr_t spare = first + page_size() + batch.size / page_size() - 1;
    uintptr_t unused = atomic_exchange(&process.page->spare_pages, spare);
    if (unused % page_size())
        memory_unmap((void *)page_round_down(unused), unused % page_size() * page_size());
    return true;
}

bool spare_pages_take(struct chunk_mapping *mapping)
{
    struct process_page *page = process.page;
    for (uintptr_t spare = page->spare_pages; spare % page_size();) {
        if (atomic_compare_exchange_weak(&page->spare_pages, &spare, spare + page_size() - 1)) {
            *mapping = mapping_of(page_round_down(spare));
            return true;
        }
    }
    return take_from_new_batch(mapping, page->first_chunks++ < BATCH_PAGES ? 1 : BATCH_PAGES);
}
