/* Checks, before a program starts, whether the library can be preloaded into it. */
#ifndef PROFINJ_SYMBOLS_PROGRAM_H
#define PROFINJ_SYMBOLS_PROGRAM_H

#include <stdbool.h>

struct preload_problem {
    char *explanation;    /* with the remedy; NULL if there is no problem. Free it */
    bool forbids_preload; /* the program would not even run with the library in LD_PRELOAD */
};

/* Looks `name` up as a shell does, and follows a script to its interpreter. */
struct preload_problem program_check(const char *name);

/* Whether `name` has no slash, and no directory of PATH shows a file of that name. */
bool program_is_missing(const char *name);

/* Whether `name`, looked up as a shell does, is an executable file. */
bool program_can_run(const char *name);

/* Whether a library's name or path is that of AddressSanitizer's shared runtime. */
bool is_asan_runtime(const char *library);

#endif
