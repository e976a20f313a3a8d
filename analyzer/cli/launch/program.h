/* What keeps the library out of a program, found before the program starts. */
#ifndef PROFINJ_CLI_LAUNCH_PROGRAM_H
#define PROFINJ_CLI_LAUNCH_PROGRAM_H

#include <stdbool.h>

struct obstacle {
    char *explanation;    /* with the remedy; NULL if there is no obstacle. Free it */
    bool forbids_preload; /* the program would not even run with the library in LD_PRELOAD */
};

/* Looks `name` up as a shell does, and follows a script to its interpreter. */
struct obstacle program_check(const char *name);

/* Whether `name` has no slash, and no directory of PATH shows a file of that name. */
bool program_is_missing(const char *name);

/* Whether `name`, looked up as a shell does, is an executable file. */
bool program_can_run(const char *name);

/* Whether a library's name or path is that of AddressSanitizer's shared runtime. */
bool is_asan_runtime(const char *library);

#endif
