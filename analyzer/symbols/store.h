/*
 * Where copies of the files of a build are kept: in a packed run, and in the cache. Both have a
 * directory for each build, named by its key, with a file for each *role*: the binary, its debug
 * file, a .dwo file and so on.
 */
#ifndef PROFINJ_SYMBOLS_STORE_H
#define PROFINJ_SYMBOLS_STORE_H

#include "analyzer/symbols/build.h"

#define ROLE_BINARY "binary"
/* A copy made while the program ran. It becomes ROLE_BINARY when its debug files are copied too. */
#define ROLE_EARLY_BINARY "early-binary"
#define ROLE_DEBUG "debug"
#define ROLE_SHARED "dwz"
#define ROLE_PACKAGE "dwp"

/* The caller frees what these three return. */
char *store_split_role(uint64_t split_id);
char *store_packed_directory(const struct build *build, const char *run_directory);
/* NULL if the user has no home. */
char *store_cache_directory(const struct build *build);

/* Adds every place where a copy may be. */
void store_list_copies(const struct build *build, const char *role, struct path_list *list);

/*
 * Removes the builds that were used longest ago, until `size` more bytes fit in the cache. Returns
 * false, and removes nothing for them, if they never would.
 */
bool store_make_room(uint64_t size, struct warnings *warnings);

#endif
