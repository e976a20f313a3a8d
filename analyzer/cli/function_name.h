/* How well a typed name fits a function. */
#ifndef PROFINJ_CLI_FUNCTION_NAME_H
#define PROFINJ_CLI_FUNCTION_NAME_H

#include "analyzer/symbols/symbols.h"

/* For "ns::sum<int>(int)", from worst to best. */
enum name_fit {
    FIT_NONE,
    FIT_SIMILAR, /* "summ", "su": worth suggesting, and no more */
    FIT_VARIANT, /* only in C: "memset" for "__memset_avx2" */
    FIT_TAIL,    /* "sum", "sum<int>" */
    FIT_PLAIN,   /* "ns::sum", "ns::sum<int>" */
    FIT_WHOLE,
};

enum name_fit function_name_fit(const char *name, const char *typed);

/* Whether `place` is the function's module, or the end of its path with an optional :LINE. */
bool function_is_at(const struct function *function, const char *place);

#endif
