/* A record of a dump, decoded and checked. */
#ifndef PROFINJ_DUMP_RECORD_H
#define PROFINJ_DUMP_RECORD_H

#include "analyzer/base/cursor.h"
#include "preload/common/format.h"

/* Added to the dump_sample_flag bits of an origin. */
enum sample_context_flag {
    SAMPLE_FIRST_CALL = 1 << 16, /* inside the first call of its region */
    SAMPLE_WAITING = 1 << 17,    /* off the CPU */
};

/* When, where and on which thread something happened. A model keeps a copy with each block. */
struct sample_context {
    uint64_t time_ns; /* since the start of the run */
    uint32_t stack;   /* an index of dump.nodes; 0 is no stack */
    uint32_t thread;  /* an index of dump.threads; 0 is an unknown thread */
    uint32_t region;  /* as the dump numbers them; 0 is outside all */
    uint32_t flags;   /* dump_sample_flag and sample_context_flag */
};

/* What the kernel counted for a thread or a process. */
struct usage {
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
};

static inline uint64_t usage_cpu_ns(const struct usage *usage)
{
    return usage->user_ns + usage->kernel_ns;
}

static inline uint64_t usage_faults(const struct usage *usage)
{
    return usage->minor_faults + usage->major_faults;
}

struct process_status {
    struct usage usage;
    uint64_t peak_resident;
    uint64_t resident;
    uint64_t resident_shared; /* files and shared memory */
};

/* An allocation or a free. Exact mode has millions, so they are kept small and come in runs. */
struct heap_record {
    uint64_t time_ns; /* this and the next three are as in an origin */
    uint32_t stack;   /* 0 in a free */
    uint32_t thread;
    uint32_t region;
    enum dump_kind kind; /* without its ticks */
    uint64_t address;
    uint64_t size; /* at most INT64_MAX; not set in a free */
};

static inline struct sample_context heap_record_context(const struct heap_record *record)
{
    return (struct sample_context){record->time_ns, record->stack, record->thread, record->region,
                                   0};
}

/* The kind of a record that stands for a run of heap records, and has nothing but `heap`. */
#define RECORD_HEAP DUMP_ALLOC

/* Only what the comments give for a kind is set. What it points to lasts until the dump closes. */
struct record {
    enum dump_kind kind;
    struct sample_context context;
    uint64_t address; /* UNFREE, FAULT, MAP, UNMAP, REMAP */
    /* MAP, UNMAP, REMAP: bytes. CPU, WAIT: ns. FAULT: count. RECORDING: 0 or 1. */
    uint64_t amount;
    union {
        struct {
            uint64_t samples;
            uint64_t reason; /* a dump_wait */
            uint64_t system_call;
        } wait;
        struct {
            uint64_t flags;       /* dump_map_flag */
            uint64_t old_address; /* REMAP */
            uint64_t old_length;  /* REMAP */
            struct cursor path;   /* MAP */
        } map;
        struct process_status status;
        struct {
            const struct heap_record *first;
            const struct heap_record *end;
        } heap;
    };
    /*
     * Every field, still encoded, for the kinds that are not decoded above.
     * Read a copy with cursor_field, and pass ids through dump_stack and dump_thread.
     */
    struct cursor fields;
};

/* A set of kinds is a uint64_t of these bits. RECORD_HEAP takes bit 0, which is no kind's. */
#define KIND_INDEX(kind) ((kind)&63)
#define KIND_BIT(kind) (UINT64_C(1) << KIND_INDEX(kind))

#endif
