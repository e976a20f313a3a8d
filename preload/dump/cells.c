#include "preload/dump/cells.h"

#include "preload/sys/memory.h"
#include "preload/sys/work_stack.h"

_Static_assert((DUMP_PAGE - DUMP_CELL_OFFSET) % sizeof(struct dump_frame_cell) != 0 &&
                   (DUMP_PAGE - DUMP_CELL_OFFSET) % sizeof(struct dump_record_cell) != 0,
               "dump_file_shared_chunk() may clear a chunk's last byte");

bool cells_start(struct cell_table *table, uint64_t max_bytes)
{
    table->page_count = 0;
    table->used = 0;
    table->free = 0;
    table->next_chunk = 0;
    if (!table->pages) {
        table->max_pages = max_bytes / DUMP_PAGE;
        table->pages = memory_map((table->max_pages + 1) * sizeof(*table->pages));
    }
    return table->pages;
}

static _Atomic uint32_t *link_of(const struct cell_table *table, uint32_t index)
{
    return (_Atomic uint32_t *)cells_at(table, index) + 1;
}

static uint64_t next_head(uint64_t head, uint32_t index)
{
    return ((head >> 32) + 1) << 32 | index;
}

static void push(struct cell_table *table, uint32_t first, uint32_t last)
{
    uint64_t head = table->free;
    /* Relaxed, here and below: the exchange publishes the links. */
    do
        atomic_store_explicit(link_of(table, last), (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&table->free, &head, next_head(head, first)));
}

static void add_page(struct cell_table *table, uint32_t number, char *page)
{
    table->pages[number] = page;
    uint32_t first = number << DUMP_CELL_PAGE_SHIFT, last = first + cells_per_page(table) - 1;
    for (uint32_t index = first; index < last; index++)
        atomic_store_explicit(link_of(table, index), index + 1, memory_order_relaxed);
    push(table, first, last);
}

static void add_chunk(struct cell_table *table, struct chunk_mapping mapping)
{
    uint32_t before = table->page_count, count;
    do
        count = MIN(mapping.size / DUMP_PAGE, table->max_pages - before);
    while (!atomic_compare_exchange_weak(&table->page_count, &before, before + count));
    mapping.chunk->writer = before + 1;
    mapping.chunk->used = count * DUMP_PAGE - (count ? DUMP_CELL_OFFSET : 0);
    mapping.chunk->flags = table->chunk_flag;
    mapping.chunk->magic = DUMP_CHUNK_MAGIC;
    for (uint32_t i = count; i-- > 0;)
        add_page(table, before + 1 + i, (char *)mapping.chunk + (size_t)i * DUMP_PAGE);
}

static uint32_t pop(struct cell_table *table)
{
    uint64_t head = table->free;
    while ((uint32_t)head &&
           !atomic_compare_exchange_weak(&table->free, &head,
                                         next_head(head, *link_of(table, (uint32_t)head)))) {
    }
    return (uint32_t)head;
}

struct cell_request {
    struct cell_table *table;
    uint32_t index;
};

/* Other threads may add cells meanwhile, or take all of those that this one adds. */
static void grow_and_pop(void *argument)
{
    struct cell_request *request = argument;
    struct cell_table *table = request->table;
    while (!(request->index = pop(table)) && table->page_count < table->max_pages) {
        struct chunk_mapping mapping = {0};
        uint32_t size = page_round_up(table->page_count * DUMP_PAGE / 4 + 1);
        if (!dump_file_shared_chunk(&table->next_chunk, &mapping, page_size(), size)) {
            request->index = pop(table);
            return;
        }
        if (mapping.chunk)
            add_chunk(table, mapping);
    }
}

uint32_t cells_take(struct cell_table *table)
{
    struct cell_request request = {table, pop(table)};
    if (!request.index && table->page_count < table->max_pages)
        work_stack_run(work_stack_current, grow_and_pop, &request);
    if (request.index)
        table->used++;
    return request.index;
}

void cells_give_back(struct cell_table *table, uint32_t index)
{
    table->used--;
    /* Release: a reader that sees the link, or a later content, must see that the cell was freed.
     */
    atomic_thread_fence(memory_order_release);
    push(table, index, index);
}

void cells_give_scratch(const struct cell_table *table)
{
    for (uint32_t number = 1; number <= table->page_count; number++) {
        if (table->pages[number])
            memory_map_at((void *)page_round_down((uintptr_t)table->pages[number]), page_size());
    }
}
