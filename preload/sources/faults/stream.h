/* A thread's minor or major faults, and the perf event that samples them. Runs in the handler. */
#ifndef PROFINJ_SOURCES_FAULTS_STREAM_H
#define PROFINJ_SOURCES_FAULTS_STREAM_H

#include "preload/sources/faults/period.h"
#include "preload/thread/source.h"

struct fault_stream {
    struct perf_event event;
    struct fault_period period;
    uint64_t event_count; /* at its last sample */
    uint32_t event_stack;
    uint64_t accounted; /* faults that are written, or counted in `own` or `pending` */
    uint64_t own;       /* the profiler's own, not written yet */
    uint64_t pending;   /* the program's, waiting for a stack */
    bool is_major;
    bool was_refused;
};

static inline bool fault_stream_has_event(const struct fault_stream *stream)
{
    return perf_event_is_open(&stream->event);
}

/* Opens the event, unless it is open or was refused. */
void fault_stream_open(struct fault_stream *stream, struct thread *thread);

/* Writes a DUMP_FAULT record, unless `count` is 0. `address` is 0 if unknown. */
void fault_stream_write(const struct fault_stream *stream, struct thread *self, uint32_t stack,
                        uint64_t count, uint32_t flags, uintptr_t address);

/* Drains the ring buffer. Without an interrupt, the samples count as the profiler's own faults. */
void fault_stream_take_samples(struct fault_stream *stream, struct thread *thread,
                               struct interrupt *interrupt);

/* Faults that the event has counted since its last sample. Closes it if it cannot be read. */
uint64_t fault_stream_unsampled(struct fault_stream *stream, struct thread *thread);

/* Writes the unsampled faults, unless recording is paused, and the profiler's own. */
void fault_stream_flush(struct fault_stream *stream, struct thread *self, struct thread *thread);

#endif
