/* Tells a JIT compiler's functions from others, by their names and their libraries' names. */
#ifndef PROFINJ_ANALYSES_MEASURE_COMPILER_CODE_H
#define PROFINJ_ANALYSES_MEASURE_COMPILER_CODE_H

#include <regex.h>

#include "analyzer/symbols/symbols.h"

struct compiler_code {
    regex_t modules;
    regex_t functions;
    regex_t runners;
    bool is_custom;
};

/*
 * `pattern` is the user's, for functions and modules alike, or NULL for the known compilers.
 * Returns false if it is no extended regular expression; there is then nothing to deinit.
 */
bool compiler_code_init(struct compiler_code *code, const char *pattern);
void compiler_code_deinit(struct compiler_code *code);

bool compiler_code_holds(const struct compiler_code *code, const struct function *function);

#endif
