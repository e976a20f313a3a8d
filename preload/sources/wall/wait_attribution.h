/*
 * Splits one thread's time off the CPU among its waits, from occasional looks at it.
 *
 * The amount is exact: elapsed time less the thread's CPU clock. The scheduler tells how much of it
 * was spent waiting for a CPU, and the looks tell where the rest was spent. May be used anywhere.
 */
#ifndef PROFINJ_SOURCES_WALL_WAIT_ATTRIBUTION_H
#define PROFINJ_SOURCES_WALL_WAIT_ATTRIBUTION_H

#include "preload/dump/writer.h"

/* Where a thread is blocked. */
struct wait_site {
    uint64_t context; /* of its writer */
    uint32_t stack;
    uint32_t flags;
    enum dump_wait kind;
    uint32_t system_call;
};

struct thread_times {
    uint64_t now_ns, cpu_ns;
    uint64_t queued_ns; /* waited for a CPU; a wait counts once it is over */
    uint64_t preemptions;
    uint64_t turns; /* on a CPU */
};

struct thread_poll {
    struct thread_times times;
    bool is_blocked;
    struct wait_site site; /* if it is blocked */
};

struct wait_attribution {
    struct thread_poll last;
    struct wait_site site;       /* the latest that was seen */
    struct wait_site brief_site; /* the latest that was over by the next look */
    uint64_t site_since_ns;
    uint64_t site_ns, site_sampled_ns; /* not yet written */
    uint64_t unplaced_ns;              /* blocked in waits that fell between two looks */
    uint64_t resumptions;              /* the preemptions that a turn has followed */
    uint64_t advance_ns;               /* counted as queued before the scheduler has done so */
};

/* Enters the time since the last look. Returns how much of it running code waited for a CPU. */
uint64_t wait_attribution_enter(struct wait_attribution *attribution,
                                const struct thread_poll *poll, struct writer *writer);

/* Passes over the time since the last look. */
void wait_attribution_skip(struct wait_attribution *attribution, const struct thread_poll *poll,
                           struct writer *writer);

/* Writes what the latest site has gathered. */
void wait_attribution_write(struct wait_attribution *attribution, struct writer *writer);

void wait_write(struct writer *writer, const struct wait_site *site, uint64_t ns, uint64_t samples);

#endif
