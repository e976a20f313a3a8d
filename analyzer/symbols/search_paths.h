/* The paths to try for a file of a module. Each function adds to `list`, the likeliest first. */
#ifndef PROFINJ_SYMBOLS_SEARCH_PATHS_H
#define PROFINJ_SYMBOLS_SEARCH_PATHS_H

#include "analyzer/symbols/module_files.h"

/* For a recorded path: under --sysroot, as it is, and in each --debug-dir. */
void search_paths_of_path(const struct module_files *files, const char *path,
                          struct path_list *list);

/* For a file that belongs next to the binary. */
void search_paths_beside_binary(const struct module_files *files, const char *name,
                                struct path_list *list);

/* In the .build-id directories. */
void search_paths_of_build_id(const struct module_files *files, const char *id,
                              struct path_list *list);

/* Each --debug-dir and all in it: the user may have named a file, or renamed the old binary. */
void search_paths_in_debug_dirs(const struct module_files *files, struct path_list *list);

#endif
