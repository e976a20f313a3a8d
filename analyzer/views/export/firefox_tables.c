#include "analyzer/views/export/firefox_tables.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/export/common.h"

enum {
    RESOURCE_LIBRARY = 1
};

/* A column is computed from each row's item, or else is the same in all rows. NAN is null. */
struct firefox_column {
    const char *key;
    double (*compute)(struct firefox_tables *tables, const void *item);
    double constant;
    bool is_false;
};

void firefox_tables_deinit(struct firefox_tables *tables)
{
    numbering_deinit(&tables->stacks);
    numbering_deinit(&tables->frames);
    numbering_deinit(&tables->functions);
    numbering_deinit(&tables->resources);
    string_table_deinit(&tables->strings);
}

/* A stack's row comes after its caller's. */
uint32_t firefox_tables_stack(struct firefox_tables *tables, enum node_id stack)
{
    const struct profile_node *nodes = tables->profile->nodes;
    AUTO_FREE enum node_id *missing = NULL;
    size_t count = 0, capacity = 0;
    for (enum node_id at = stack; at && !numbering_has(&tables->stacks, &nodes[at]);
         at = nodes[at].parent)
        *ARRAY_PUSH(missing, count, capacity) = at;
    while (count-- > 0)
        numbering_of(&tables->stacks, &nodes[missing[count]]);
    return numbering_of(&tables->stacks, &nodes[stack]);
}

static double line_or_null(uint32_t line)
{
    return line ? (double)line : NAN;
}

static double node_prefix(struct firefox_tables *tables, const void *item)
{
    const struct profile_node *node = item;
    return node->parent ? (double)firefox_tables_stack(tables, node->parent) : NAN;
}

static double node_frame(struct firefox_tables *tables, const void *item)
{
    const struct profile_node *node = item;
    return numbering_of_key(&tables->frames, (uintptr_t)node->frame, 0, node);
}

static double node_category(struct firefox_tables *tables, const void *item)
{
    (void)tables;
    return export_code_kind(item);
}

static double node_function(struct firefox_tables *tables, const void *item)
{
    const struct profile_node *node = item;
    return numbering_of(&tables->functions, node->frame->function);
}

/* The viewer shows a frame's line in its function's file. */
static double node_line(struct firefox_tables *tables, const void *item)
{
    (void)tables;
    const struct frame *frame = ((const struct profile_node *)item)->frame;
    return line_or_null(frame->file == frame->function->file ? frame->line : 0);
}

static double node_inline_depth(struct firefox_tables *tables, const void *item)
{
    (void)tables;
    const struct profile_node *node = item;
    double depth = 0;
    const struct frame *end = node->location->frames + node->location->frame_count;
    for (const struct frame *frame = node->frame; frame < end && frame->is_inlined; frame++)
        depth++;
    return depth;
}

static double function_name(struct firefox_tables *tables, const void *item)
{
    return string_table_number(&tables->strings, ((const struct function *)item)->name);
}

static double function_resource(struct firefox_tables *tables, const void *item)
{
    return numbering_of(&tables->resources, ((const struct function *)item)->module);
}

static double function_file(struct firefox_tables *tables, const void *item)
{
    const struct function *function = item;
    return function->file ? (double)string_table_number(&tables->strings, function->file) : NAN;
}

static double function_line(struct firefox_tables *tables, const void *item)
{
    (void)tables;
    return line_or_null(((const struct function *)item)->line);
}

static double module_name(struct firefox_tables *tables, const void *item)
{
    return string_table_number(&tables->strings, ((const struct module *)item)->name);
}

static double module_library(struct firefox_tables *tables, const void *item)
{
    return numbering_of(tables->libraries, item);
}

static const struct firefox_column stack_columns[] = {
    {"prefix", .compute = node_prefix},
    {"frame", .compute = node_frame},
    {"category", .compute = node_category},
    {"subcategory", .constant = 0},
    {0},
};

static const struct firefox_column frame_columns[] = {
    {"func", .compute = node_function},
    {"line", .compute = node_line},
    {"inlineDepth", .compute = node_inline_depth},
    {"category", .compute = node_category},
    {"subcategory", .constant = 0},
    {"address", .constant = -1},
    {"innerWindowID", .constant = 0},
    {"column", .constant = NAN},
    {"nativeSymbol", .constant = NAN},
    {"implementation", .constant = NAN},
    {0},
};

static const struct firefox_column function_columns[] = {
    {"name", .compute = function_name},     {"resource", .compute = function_resource},
    {"fileName", .compute = function_file}, {"lineNumber", .compute = function_line},
    {"columnNumber", .constant = NAN},      {"isJS", .is_false = true},
    {"relevantForJS", .is_false = true},    {0},
};

static const struct firefox_column resource_columns[] = {
    {"name", .compute = module_name},
    {"lib", .compute = module_library},
    {"host", .constant = NAN},
    {"type", .constant = RESOURCE_LIBRARY},
    {0},
};

static const struct firefox_column marker_columns[] = {
    {.key = "name"},
    {.key = "data"},
    {.key = "startTime"},
    {.key = "endTime"},
    {.key = "phase"},
    {.key = "category"},
    {0},
};

static const struct firefox_column symbol_columns[] = {
    {.key = "name"}, {.key = "address"}, {.key = "libIndex"}, {.key = "functionSize"}, {0},
};

static void write_table(struct firefox_tables *tables, const char *key,
                        const struct firefox_column *columns, const struct numbering *rows,
                        struct json *json)
{
    json_begin_object(json, key);
    json_integer(json, "length", (int64_t)rows->count);
    for (const struct firefox_column *column = columns; column->key; column++) {
        json_begin_array(json, column->key);
        for (size_t i = 0; i < rows->count; i++) {
            if (column->is_false)
                json_bool(json, NULL, false);
            else if (column->compute)
                json_number(json, NULL, column->compute(tables, rows->items[i]));
            else
                json_number(json, NULL, column->constant);
        }
        json_end_array(json);
    }
    json_end_object(json);
}

/* Each table numbers the rows of the next. */
void firefox_tables_write(struct firefox_tables *tables, struct json *json)
{
    static const struct numbering no_rows;
    write_table(tables, "stackTable", stack_columns, &tables->stacks, json);
    write_table(tables, "frameTable", frame_columns, &tables->frames, json);
    write_table(tables, "funcTable", function_columns, &tables->functions, json);
    write_table(tables, "resourceTable", resource_columns, &tables->resources, json);
    write_table(tables, "markers", marker_columns, &no_rows, json);
    write_table(tables, "nativeSymbols", symbol_columns, &no_rows, json);
    json_begin_array(json, "stringArray");
    for (size_t i = 0; i < tables->strings.count; i++)
        json_string(json, NULL, tables->strings.escaped[i]);
    json_end_array(json);
}
