/*
 * The table that the Go runtime uses for its own tracebacks, .gopclntab. A stripped binary keeps
 * it. The layouts are those of Go 1.16 and later; see runtime/symtab.go there.
 */
#ifndef PROFINJ_SYMBOLS_GO_TABLE_H
#define PROFINJ_SYMBOLS_GO_TABLE_H

#include "analyzer/base/id_map.h"
#include "analyzer/symbols/elf_file.h"
#include "preload/common/address_range.h"

/* It has no functions if the file has no table. It points into the file. */
struct go_table {
    uint64_t function_count;
    uint64_t text_start; /* what the addresses of functions count from */
    unsigned word_size;  /* of an address or offset in the index of functions */
    unsigned instruction_size;
    struct cursor names;
    struct cursor unit_files; /* for each file of each unit, the offset of its name */
    struct cursor file_names;
    struct cursor programs;      /* each maps the addresses of a function to values */
    struct cursor functions;     /* a sorted index, and then a record for each */
    struct cursor function_data; /* has the trees of inlined calls; empty before Go 1.18 */
    bool has_start_lines;        /* from Go 1.20 */
    struct id_map by_name;       /* from a name's offset to 1 + its function's number */
};

/* A function, and a line in it. A file may be NULL, and a line 0. */
struct go_frame {
    const char *name;
    const char *start_file;
    uint32_t start_line;
    const char *file;
    uint32_t line;
};

struct go_table go_table_of(const struct elf_file *file);
void go_table_deinit(struct go_table *table);

/* Gives the range of the function that holds an address, or returns false. */
bool go_table_find(const struct go_table *table, uint64_t address, struct address_range *range);

/* Gives at most `limit` frames, innermost first, and returns their number. All but one are inlined.
 */
size_t go_table_frames(struct go_table *table, uint64_t address, struct go_frame *frames,
                       size_t limit);

#endif
