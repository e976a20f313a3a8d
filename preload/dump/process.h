/* The state of this process image: its settings, and whether it records. May be read anywhere. */
#ifndef PROFINJ_DUMP_PROCESS_H
#define PROFINJ_DUMP_PROCESS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/common/format.h"
#include "preload/common/settings.h"
#include "preload/sys/syscall.h"

enum process_phase {
    PROCESS_UNSTARTED,
    PROCESS_STARTING,
    PROCESS_STARTED, /* the signals are reserved, even if recording has stopped since */
    PROCESS_IDLE,    /* never started: every hook only forwards */
};

/* In a page that every kind of fork zeroes, so that no child writes to its parent's dump. */
struct process_page {
    _Atomic bool is_recording;
    _Atomic bool is_unfinished; /* there is a dump, whether or not recording has stopped */
    bool was_truncated;         /* the dump, before an exec */
    _Atomic uint32_t owner; /* the pid whose memory this is; 0 after a fork that passed no hook */
    /* For spare_pages.c: the address of the next such page plus their number, and its requests. */
    _Atomic uintptr_t spare_pages;
    _Atomic uint32_t first_chunks;
};

struct process {
    struct process_page *page;
    bool checks_pid; /* because the kernel does not wipe that page */
    _Atomic enum process_phase phase;
    struct settings settings;
    uint32_t pid;
    bool is_forked;
    bool has_stale_locks;  /* libc's locks may never be released, as after _Fork() */
    bool is_first;         /* of its run */
    bool ancestor_failed;  /* to create its dump, and has reported that */
    int rank;              /* in a parallel job, or -1 */
    uint64_t run_start_ns; /* on CLOCK_MONOTONIC */
    const char *program;   /* its path */
    const char *recorder;  /* the value of SETTINGS_RECORDER, or NULL */
    /* process_start(), for a source that the program calls before the library's constructor. */
    void (*const start)(void);
};

/* Defined and filled in by runtime/process_lifecycle.c. */
extern HIDDEN struct process process;

/* False in any child that has no dump of its own. */
static inline bool process_is_own(void)
{
    return SYSCALL(SYS_getpid) == process.pid;
}

/* Whether the dump is open. For pauses, see thread/window.h. */
static ALWAYS_INLINE bool process_is_recording(void)
{
    /* Relaxed: a writer that misses the end of recording still writes into a valid chunk. */
    return atomic_load_explicit(&process.page->is_recording, memory_order_relaxed) &&
           (LIKELY(!process.checks_pid) || process_is_own());
}

static inline bool process_has_mode(enum dump_mode modes)
{
    return process.settings.modes & modes;
}

static inline bool process_has_exact_heap(void)
{
    return process_has_mode(DUMP_MODE_HEAP) && process.settings.heap_period == 0;
}

/* True in a child of vfork, which must leave the library's state alone: it is its parent's. */
static inline bool process_shares_memory(void)
{
    return process.page->owner && process.page->owner != SYSCALL(SYS_getpid);
}

#endif
