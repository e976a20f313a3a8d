#include "analyzer/views/export/numbering.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"

uint32_t numbering_of_key(struct numbering *numbering, uint64_t wide, uint32_t narrow,
                          const void *item)
{
    uint32_t id = id_map_intern(&numbering->numbers, wide, narrow);
    if (id > numbering->count)
        *ARRAY_PUSH(numbering->items, numbering->count, numbering->capacity) = item;
    return id - 1;
}

uint32_t numbering_of(struct numbering *numbering, const void *item)
{
    return numbering_of_key(numbering, (uintptr_t)item, 0, item);
}

bool numbering_has(const struct numbering *numbering, const void *item)
{
    return id_map_find(&numbering->numbers, (uintptr_t)item, 0) != 0;
}

void numbering_deinit(struct numbering *numbering)
{
    free(numbering->items);
    id_map_deinit(&numbering->numbers);
}

uint32_t line_numbering_of(struct line_numbering *sites, const struct frame *frame)
{
    return numbering_of_key(&sites->frames, (uint64_t)frame->function->id << 32 | frame->line,
                            numbering_of(&sites->files, frame->file), frame);
}

void line_numbering_deinit(struct line_numbering *sites)
{
    numbering_deinit(&sites->frames);
    numbering_deinit(&sites->files);
}

uint32_t string_table_number(struct string_table *table, const char *text)
{
    uint32_t number = name_id(&table->ids, text) - 1;
    if (number == table->count)
        *ARRAY_PUSH(table->escaped, table->count, table->capacity) = text_escaped(text);
    return number;
}

void string_table_deinit(struct string_table *table)
{
    name_ids_deinit(&table->ids);
    for (size_t i = 0; i < table->count; i++)
        free(table->escaped[i]);
    free(table->escaped);
}
