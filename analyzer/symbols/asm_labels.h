/*
 * Assembly often gives its symbols no type or size, so a local label looks like a static function.
 * It is a label if the code before it runs or branches into it.
 */
#ifndef PROFINJ_SYMBOLS_ASM_LABELS_H
#define PROFINJ_SYMBOLS_ASM_LABELS_H

#include "analyzer/symbols/symbol_table.h"

/* Removes the local labels from the index of a sorted table. */
void asm_labels_drop(struct symbol_table *table, const struct arch *arch,
                     const struct elf_file *file);

#endif
