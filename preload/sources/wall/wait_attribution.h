/*
 * Splits one thread's off-CPU time among its waits, using occasional polls.
 *
 * The total is exact: elapsed time less the thread's CPU time. The scheduler's statistics give the
 * time on the run queue, and the polls show where the thread was blocked for the rest. May be used
 * anywhere.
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
    uint64_t queued_ns; /* on the run queue; the kernel adds a stay when it ends */
    uint64_t preemptions;
    uint64_t timeslices;  /* times that it was given a CPU */
    bool lacks_scheduler; /* /proc could not be read, so time on the run queue is unknown */
};

struct thread_poll {
    struct thread_times times;
    bool is_blocked;
    struct wait_site site; /* if it is blocked */
};

struct wait_attribution {
    struct thread_poll last;
    struct wait_site site;       /* the latest that was seen */
    struct wait_site brief_site; /* the latest that was over by the next poll */
    uint64_t site_since_ns;
    uint64_t site_ns, site_sampled_ns; /* not yet written */
    uint64_t unattributed_ns;          /* blocked in waits between polls */
    uint64_t resumptions;              /* preemptions after which it has run again */
    uint64_t queued_early_ns;          /* run-queue time that the kernel has yet to add */
};

/* Attributes the time since the last poll. Returns the run-queue time, for the caller to write. */
uint64_t wait_attribution_add(struct wait_attribution *attribution, const struct thread_poll *poll,
                              struct writer *writer);

/* Discards the time since the last poll. */
void wait_attribution_skip(struct wait_attribution *attribution, const struct thread_poll *poll,
                           struct writer *writer);

/* Writes the latest site's unwritten time. */
void wait_attribution_write(struct wait_attribution *attribution, struct writer *writer);

void wait_write(struct writer *writer, const struct wait_site *site, uint64_t ns, uint64_t samples);

#endif
