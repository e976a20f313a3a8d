/* Decodes the line tables of CPython's code objects. Any bytes are safe to pass. */
#ifndef PROFINJ_SYMBOLS_PYTHON_LINES_H
#define PROFINJ_SYMBOLS_PYTHON_LINES_H

#include "analyzer/base/cursor.h"
#include "preload/common/records.h"

/*
 * The line of the instruction at `position`, in units of two bytes. An instruction that has no line
 * gets that of the one before it. Returns 0 if the table does not reach the position.
 */
uint32_t python_line_at(enum dump_line_format format, struct cursor table, uint32_t first_line,
                        uint64_t position);

#endif
