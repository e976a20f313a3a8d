#include "preload/dump/cells.h"

#include "preload/sys/memory.h"
#include "preload/sys/work_stack.h"

bool cells_start(struct cell_table *table, uint64_t max_bytes)
{
    table->page_count = 0;
    table->used = 0;
    table->free = 0;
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

static void grow(void *argument)
{
    struct cell_table *table = argument;
    struct chunk_mapping mapping = {0};
    uint32_t before = table->page_count, count;
    if (!dump_file_next_chunk(&mapping, page_size(), page_round_up(before * DUMP_PAGE / 4 + 1)))
        return;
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

uint32_t cells_take(struct cell_table *table)
{
    uint32_t index = pop(table);
    if (!index && table->page_count < table->max_pages) {
        work_stack_run(work_stack_current, grow, table);
        index = pop(table);
    }
    if (index)
        table->used++;
    return index;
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
