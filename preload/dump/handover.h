/*
 * Under `profinj record`, passes a descriptor of a module's file to the recorder, which copies it.
 * The module then keeps its names if the file is deleted or replaced, or exists only in this mount
 * namespace. The program never waits for the recorder. May be used in a handler or a hook, with
 * signals blocked.
 */
#ifndef PROFINJ_DUMP_HANDOVER_H
#define PROFINJ_DUMP_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct file_version {
    uint64_t size; /* 0 where unknown, like the time */
    uint64_t modified_ns;
};

struct file_version file_version_of(const struct stat *status);

/* False in a sandbox that the program has entered, which may kill it for opening a socket. */
bool handover_is_allowed(void);

/* Only if that is allowed. Returns false if the file could not be opened. */
bool handover_send(const char *path);

/* Both, for the argument of a dlopen that is about to run. It also notes the file's version. */
void handover_before_load(const char *path);

/* Replaces `version` with the one that was noted for this argument of dlopen, if there is one. */
void handover_recall(const char *path, struct file_version *version);

#endif
