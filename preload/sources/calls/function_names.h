/* Matches the names in PROFINJ_CALLS with symbols. For the start only: it needs much stack. */
#ifndef PROFINJ_SOURCES_CALLS_FUNCTION_NAMES_H
#define PROFINJ_SOURCES_CALLS_FUNCTION_NAMES_H

#include "preload/common/quantity.h"

/* Takes the next name from a list with commas outside brackets. False at the end. */
bool function_list_next(const char **list, struct substring *name);

/* Better matches are greater. */
enum name_match {
    MATCH_NONE,
    MATCH_INNER, /* without its namespace, class or module */
    MATCH_WHOLE,
};

/*
 * A name may be the symbol itself, or demangled with any spacing, and may leave out parameters and
 * template arguments. A compiler's suffix, as in "f.isra.0", does not count.
 */
enum name_match function_name_match(struct substring name, const char *symbol);

/* What a compiler's suffix says of a symbol. */
enum symbol_piece {
    PIECE_FUNCTION,
    PIECE_CLONE, /* a specialized copy, called instead of the function */
    PIECE_PART,  /* the function's body, split off behind its first test */
    PIECE_COLD,  /* reached only from inside the function */
};

enum symbol_piece symbol_piece(const char *symbol);

#endif
