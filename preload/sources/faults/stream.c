#include "preload/sources/faults/stream.h"

#include <errno.h>

#include "preload/dump/modules.h"
#include "preload/thread/window.h"

/* The words of a sample in perf's ring buffer. */
enum {
    WORD_PC,
    WORD_ADDRESS,
    WORD_COUNT,
    WORDS,
};

void fault_stream_open(struct fault_stream *stream, struct thread *thread)
{
    if (fault_stream_has_event(stream) || stream->was_refused)
        return;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = stream->is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN,
        .sample_period = fault_period_first(&stream->period, thread, stream->is_major),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ,
        .wakeup_events = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    stream->event_count = 0;
    int error = perf_event_open(&stream->event, thread, &attr, PERF_SIGNALS | PERF_RING);
    stream->was_refused = error && error != EAGAIN;
    if (stream->was_refused && !stream->is_major)
        perf_note_refusal(error, DUMP_LOSS_FAULT_EVENTS);
}

void fault_stream_write(const struct fault_stream *stream, struct thread *self, uint32_t stack,
                        uint64_t count, uint32_t flags, uintptr_t address)
{
    if (count)
        WRITE_RECORD(&self->writer, DUMP_FAULT, .stack = stack, .count = count,
                     .flags = flags | (stream->is_major ? DUMP_SAMPLE_MAJOR : 0),
                     .address = address);
}

/* A sample that is not at the interrupted instruction was taken while the signal was blocked. */
void fault_stream_take_samples(struct fault_stream *stream, struct thread *thread,
                               struct interrupt *interrupt)
{
    uint64_t words[WORDS];
    while (perf_event_next_sample(&stream->event, words, WORDS)) {
        uint64_t count = SATURATING_SUB(words[WORD_COUNT], stream->event_count);
        stream->event_count += count;
        stream->accounted += count;
        if (interrupt && interrupt->is_paused)
            continue;
        if (!interrupt || interrupt->in_profiler || modules_is_own_code(words[WORD_PC])) {
            stream->own += count;
        } else if (words[WORD_PC] == arch_context_pc(interrupt->context)) {
            uint32_t stack = interrupt_stack(thread, interrupt);
            fault_stream_write(stream, thread, stack, count, interrupt->flags, words[WORD_ADDRESS]);
            stream->event_stack = stack;
        } else {
            fault_stream_write(stream, thread, 0, count, DUMP_SAMPLE_LATE, words[WORD_ADDRESS]);
        }
    }
}

uint64_t fault_stream_unsampled(struct fault_stream *stream, struct thread *thread)
{
    uint64_t count;
    if (!fault_stream_has_event(stream))
        return 0;
    if (perf_event_read(&stream->event, &count, 1))
        return SATURATING_SUB(count, stream->event_count);
    if (thread == thread_current)
        perf_event_close(&stream->event, thread);
    return 0;
}

void fault_stream_flush(struct fault_stream *stream, struct thread *self, struct thread *thread)
{
    uint64_t rest = fault_stream_unsampled(stream, thread);
    stream->event_count += rest;
    stream->accounted += rest;
    if (window_is_open(self))
        fault_stream_write(stream, self, stream->event_stack, rest, DUMP_SAMPLE_REMAINDER, 0);
    fault_stream_write(stream, self, 0, stream->own, DUMP_SAMPLE_PROFILER | DUMP_SAMPLE_REMAINDER,
                       0);
    stream->own = 0;
}
