/* Tells the code that came with the system or a package manager from the user's own. */
#ifndef PROFINJ_SYMBOLS_SYSTEM_CODE_H
#define PROFINJ_SYMBOLS_SYSTEM_CODE_H

#include <stdbool.h>

/* Whether the distribution installed this file, so that the user does not rebuild it. */
bool is_distribution_path(const char *path);

/* The same for any package manager: also conda and pip. */
bool is_installed_file(const char *path);

/* The program or library that runs a language's code. It is system code, wherever it lies. */
struct language_runtime {
    const char *pattern;              /* for its path */
    const char *interpreted_language; /* NULL if it compiles to native code */
    bool has_script_frames;           /* the library can record them */
};

/* NULL for any other file. */
const struct language_runtime *language_runtime_of(const char *path);

bool is_system_library(const char *path);
bool is_system_source(const char *path);

/* For a function with no source file: whether it was linked in from a language's runtime. */
bool is_runtime_function(const char *name);

/* Whether a source file is of Julia's Base or standard library, or of an installed package. */
bool is_julia_library(const char *path);

#endif
