/* The functions of the loaded modules, read from their files. For the start only. */
#ifndef PROFINJ_SOURCES_CALLS_SYMBOL_TABLE_H
#define PROFINJ_SOURCES_CALLS_SYMBOL_TABLE_H

#include "preload/sys/memory.h"

/* Valid only during the call of the visitor. */
struct function_symbol {
    const char *name;
    uintptr_t address;
    size_t size;
    bool is_indirect; /* the address is that of a resolver, which returns the function's */

    /* These describe its module. */
    bool is_in_program;
    struct address_range code;
    uintptr_t hook_slot; /* the GOT slot of __cyg_profile_func_enter, or 0 */
};

/* Visits every function, static ones too, the program's first. Skips libprofinj.so. */
void symbol_tables_visit(void (*visit)(const struct function_symbol *symbol, void *argument),
                         void *argument);

/* A variable, exported or not, of the library that holds `code`; NULL if it has no such symbol. */
void *symbol_table_find_variable(const void *code, const char *name);

#endif
