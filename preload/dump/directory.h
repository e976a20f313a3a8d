/* The run's directory, which other users may be able to write to. */
#ifndef PROFINJ_DUMP_DIRECTORY_H
#define PROFINJ_DUMP_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The absolute path of the run's directory. */
const char *directory_path(void);

/*
 * Creates what is missing of the path, and returns a descriptor or a negated error number: -ELOOP
 * for a symbolic link that must not be followed. Only at the start of a process image.
 */
int directory_open(void);

/* Whether the run has reached PROFINJ_MAX_RUN_SIZE. One process reports it. Only at the start. */
bool directory_is_full(int directory);

/* Maps a file that the run's processes share, and creates it as zeros. NULL if that fails. */
void *directory_map_shared(int directory, const char *name, size_t size);

/* Before a fork: maps the run's size, which spares each child from doing so. */
void directory_prepare_fork(void);

/* Takes a dump that was deleted off the run's size. */
void directory_uncount_bytes(uint64_t bytes);

/* Adds to the run's size. May be called anywhere. */
void directory_count_bytes(uint64_t bytes);

#endif
