/*
 * A source produces one kind of sample. It has a file in sources/, an id in source_id.h and a row
 * in runtime/sources.c. Any of its functions may be NULL. Those from `begin_thread` to `finish` run
 * in the profiler, on a work stack and with signals blocked, and may be inside a signal handler or
 * an allocator hook.
 */
#ifndef PROFINJ_THREAD_SOURCE_H
#define PROFINJ_THREAD_SOURCE_H

#include "preload/thread/thread.h"

/* One delivery of a sampling signal. Signals merge, so a source checks its perf ring on each. */
struct interrupt {
    const ucontext_t *context;
    const siginfo_t *info;
    bool is_tick;       /* from the thread's CPU timer, which runs in every mode; else from perf */
    bool in_kernel;     /* a tick that fell in the kernel */
    bool is_late;       /* a tick whose signal was delayed */
    uint64_t ticked_ns; /* CPU time, as counted at ticks, since the timer's last signal */
    /* Set by the CPU source at a tick: the time off the CPU since the last, if never blocked. */
    uint64_t preempted_ns;
    /* It interrupted the profiler: a source may only count it, not write or unwind. */
    bool in_profiler;
    bool is_paused; /* recording is paused: leave the sample out */

    struct walk_budget *budget; /* chosen by interrupt_may_walk() */
    bool is_walked;             /* by interrupt_stack(), which sets those below */
    uint32_t stack;
    uint64_t slow_walk_ns; /* the CPU time of a budgeted walk that was slow */
    uint32_t flags;        /* DUMP_SAMPLE_RECOVERED, DUMP_SAMPLE_PROFILER */
};

/*
 * Whether the thread's budget allows interrupt_stack(). A source that a clock drives must ask:
 * otherwise walks that outlast its period would run back to back, and starve the program.
 */
bool interrupt_may_walk(struct thread *thread, struct interrupt *interrupt);

/* After interrupt_may_walk() has refused: the last stack of about the same depth, or 0. */
uint32_t interrupt_likely_stack(const struct interrupt *interrupt);

/* The interrupted stack. It is walked once, for whichever source asks first. */
uint32_t interrupt_stack(struct thread *thread, struct interrupt *interrupt);

struct source {
    /*
     * A source is called only if it is enabled: by one of these dump_mode bits, or else by
     * `is_wanted`, which is asked once. One with neither is always enabled.
     */
    uint32_t modes;
    bool (*is_wanted)(void);
    /* Of thread->source_state[id], which is zero before `begin_thread`. */
    size_t thread_state_size;

    /*
     * A process image begins, before its first thread does. In a forked child (process.is_forked)
     * it drops what it inherited: perf events and descriptors are gone already. May call libc.
     */
    void (*start)(struct thread *thread);
    /* On the thread itself. */
    void (*begin_thread)(struct thread *thread);
    void (*interrupt)(struct thread *thread, struct interrupt *interrupt);
    /*
     * Writes what `thread` has gathered, with the writer of `self`, whose context names `thread`.
     * The two differ when `self` calls exit or exec, and `thread` may then still be running.
     * Recording continues if the exec fails.
     */
    void (*flush_thread)(struct thread *self, struct thread *thread);
    /* On the thread itself, after `flush_thread`: releases what it holds. */
    void (*end_thread)(struct thread *thread);
    /* The process image ends, after all threads are flushed; again if that exec fails. */
    void (*finish)(struct thread *self);
    /* Recording has just been paused or resumed. Called anywhere, on any stack. */
    void (*window_changed)(void);
    /* Whether it has a breakpoint at an address, so that a sample there is the profiler's cost. */
    bool (*has_breakpoint)(uintptr_t address);
};

struct source_entry {
    enum source_id id;
    const struct source *source;
};

/* Picks the wanted sources from a list of SOURCE_COUNT. They are called in its order. */
void sources_choose(const struct source_entry *list);

/* The bytes of state that the chosen sources need for a thread. */
size_t sources_state_size(void);

/* Points thread->source_state into `memory`, which has that size. */
void sources_place_state(struct thread *thread, void *memory);

/* Each of these calls that function of every chosen source. */
void sources_start(struct thread *thread);
void sources_begin_thread(struct thread *thread);
void sources_interrupt(struct thread *thread, struct interrupt *interrupt);
void sources_flush_thread(struct thread *self, struct thread *thread);
void sources_end_thread(struct thread *thread);
void sources_finish(struct thread *self);
void sources_window_changed(void);
bool sources_have_breakpoint(uintptr_t address);

#endif
