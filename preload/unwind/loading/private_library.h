/*
 * Shared libraries that are loaded without the dynamic loader.
 *
 * The program cannot see such a library: it has no link map, no name and no TLS, and imports only
 * from private_runtime.h. Its image is part of libprofinj.so. Linking it waits for the first
 * use, and its constructors do not run. private_library_start() is
 * for start-up; the rest may be called in a signal handler, with all signals blocked.
 */
#ifndef PROFINJ_UNWIND_LOADING_PRIVATE_LIBRARY_H
#define PROFINJ_UNWIND_LOADING_PRIVATE_LIBRARY_H

#include <elf.h>
#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/unwind/loading/private_runtime.h"

/* A library's segments, at their distances in memory. embed_library.py defines these. */
struct embedded_image {
    char *base;
    const Elf64_Dyn *dynamic;
    char *data_start, *data_end; /* of the writable segments */
};

struct private_library {
    /* Its definition sets these three. */
    const char *name;
    const struct embedded_image *image; /* NULL for a decoder of the library's own */
    bool (*prepare)(void);              /* runs once, after linking */

    char *base; /* NULL until it has started */
    private_lock lock;
    atomic_bool linked;
    bool usable;
    atomic_bool has_failed;
    const char *_Atomic failure; /* why it first failed, or NULL */
    char failure_text[512];
};

bool private_library_start(struct private_library *library);

/* Whether the library can be called. The first use links it. */
bool private_library_use(struct private_library *library);

/* Whether it will never be usable. private_library_use() also fails while another thread links. */
bool private_library_is_broken(const struct private_library *library);

/* Runs code that calls the library. Returns its result, or false if it was abandoned. */
bool private_library_call(struct private_library *library, bool (*function)(void *),
                          void *argument);

/* The address of an exported name that is needed, or NULL. */
void *private_library_find(struct private_library *library, const char *name);

#endif
