/*
 * The table that the Go runtime uses for its own tracebacks, .gopclntab. A stripped binary keeps
 * it. The layouts are those of Go 1.16 and later; see runtime/symtab.go there.
 */
#ifndef PROFINJ_SYMBOLS_GO_TABLE_H
#define PROFINJ_SYMBOLS_GO_TABLE_H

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
    struct cursor programs;  /* each maps the addresses of a function to values */
    struct cursor functions; /* a sorted index, and then a record for each */
};

struct go_function {
    const char *name;
    struct address_range range;
    uint32_t file_program;
    uint32_t line_program;
    uint32_t first_unit_file;
};

struct go_table go_table_of(const struct elf_file *file);

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Returns the file of an address in `function` and gives its line, or returns NULL and gives 0. */
const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint32_t *line);

#endif
