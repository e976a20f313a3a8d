/* Finds the dump files for the paths on a command line. */
#ifndef PROFINJ_DUMP_PATHS_H
#define PROFINJ_DUMP_PATHS_H

#include "analyzer/base/warnings.h"
#include "analyzer/dump/dump.h"
#include "analyzer/dump/exit_note.h"

struct dump_file {
    char *path;
    uint64_t start_realtime_ns;
    uint64_t size; /* of the part that is in use */
    uint64_t device;
    uint64_t inode;
    uint32_t modes;
    uint32_t pid;
    bool has_ended; /* in an exit or an exec */

    /* For a dump of PROFINJ_KEEP; else 0. */
    uint64_t horizon_realtime_ns; /* before it, records or other dumps of the run have expired */
    uint64_t newest_realtime_ns;  /* of its newest chunk */
    uint64_t ended_realtime_ns;
};

/* Oldest first, so a parent comes before its children. No file is there twice. */
struct dump_files {
    struct dump_file *items;
    size_t count;
    size_t capacity;
    bool has_single_dump; /* a path named a dump, not the directory of its run */
    bool is_full;         /* a run has reached PROFINJ_MAX_RUN_SIZE */
    struct exit_note *exits;
    size_t exit_count;
    size_t exit_capacity;
};

/*
 * Each path is a dump, a run's directory, or a directory of runs, of which the newest counts. No
 * path means profinj.data. An unusable dump beside usable ones in a directory is only a warning.
 * On failure, returns false and a message in `*error` for the caller to free.
 */
bool dump_files_find(const char *const *paths, size_t count, struct warnings *warnings,
                     struct dump_files *files, char **error);
void dump_files_deinit(struct dump_files *files);

/* Under PROFINJ_KEEP, the dump of an ended process may be deleted at any time. */
bool dump_file_is_gone(const char *path);

#endif
