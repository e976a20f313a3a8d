/* The start and end of recording in one process image. The inline functions work anywhere. */
#ifndef PROFINJ_RUNTIME_PROCESS_H
#define PROFINJ_RUNTIME_PROCESS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/common/format.h"
#include "preload/common/settings.h"
#include "preload/sys/syscall.h"

struct thread;

enum process_phase {
    PROCESS_UNSTARTED,
    PROCESS_STARTING,
    PROCESS_STARTED, /* the signals are claimed, even if recording has stopped since */
    PROCESS_IDLE,    /* never started: every hook only forwards */
};

struct process {
    /* In a page that any kind of fork wipes, so that no child writes to its parent's dump. */
    _Atomic bool *is_recording;
    bool checks_pid; /* because the kernel does not wipe that page */
    _Atomic enum process_phase phase;
    struct settings settings;
    uint32_t pid;
    bool is_forked;
    bool has_stale_locks;  /* libc's may be held for good, as after _Fork() */
    bool is_first;         /* of its run */
    uint64_t run_start_ns; /* on CLOCK_MONOTONIC */
    const char *program;   /* its path */
};

extern HIDDEN struct process process;

/* False in any child that has no dump of its own. */
static inline bool process_is_own(void)
{
    return SYSCALL(SYS_getpid) == process.pid;
}

/* Whether the dump is open. For pauses, see window.h. */
static ALWAYS_INLINE bool process_is_recording(void)
{
    /* Relaxed: a writer that misses the end of recording still writes into a valid chunk. */
    return atomic_load_explicit(process.is_recording, memory_order_relaxed) &&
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
bool process_shares_memory(void);

/* Starts the library unless that has been tried. The caller holds no lock of libc or of malloc. */
void process_start(void);

/* Gives a forked child a dump of its own. */
void process_start_forked(void);

/*
 * Calls a function with signals blocked: on the work stack of `thread`, or else of the calling
 * thread, or else here. May be called anywhere.
 */
void process_run_with_room(struct thread *thread, void (*function)(void *), void *argument);

/* Stops recording for good, and calls `explain` on a stack with room. May be called anywhere. */
void process_stop(void (*explain)(void *));

/* Completes the dump. Returns false if there was nothing to complete. May be called anywhere. */
bool process_finish(enum dump_end end, int status);

/* Goes on recording after process_finish(), because the exec failed. */
void process_resume(void);

#endif
