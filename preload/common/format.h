/*
 * The dump format, which the library writes and the analyzer reads. This file has the header and
 * the chunks, and records.h has what the chunks hold. docs/dump-format.md explains both.
 *
 * A dump is a header followed by chunks. Each chunk belongs to one writer, holds that writer's
 * records in time order, and decodes without any other chunk. All integers are little-endian.
 * Values never change meaning; new fields and flags are appended.
 */
#ifndef PROFINJ_COMMON_FORMAT_H
#define PROFINJ_COMMON_FORMAT_H

#include <stdatomic.h>

#include "preload/common/records.h"

#define DUMP_MAGIC "PROFINJ"
#define DUMP_SUFFIX ".profinj"
/* An empty file in the directory of a run that has reached PROFINJ_MAX_RUN_SIZE. */
#define DUMP_FULL_MARK ".full"

enum {
    DUMP_VERSION = 1,
    /* Version 1 with a DUMP_REPEATED or a doubled heap period. Version 2 may have both as well. */
    DUMP_THINNED_VERSION = 3,
    DUMP_NEWEST_VERSION = DUMP_THINNED_VERSION,
    /* The header's size, and the unit of chunk offsets and sizes, whatever the page size is. */
    DUMP_PAGE = 4096,
    DUMP_CHUNK_MAGIC = 0x4b4e4843,
    DUMP_MAX_CHUNK = 1 << 20,
};

enum dump_mode {
    DUMP_MODE_CPU = 1 << 0,
    DUMP_MODE_WALL = 1 << 1,
    DUMP_MODE_HEAP = 1 << 2,
    DUMP_MODE_FAULTS = 1 << 3,
    DUMP_MODE_LOCKS = 1 << 4,
};

enum dump_flag {
    DUMP_FORKED = 1 << 0,           /* began at a fork, with the memory of its parent */
    DUMP_FIRST_PROCESS = 1 << 1,    /* the process that began the run */
    DUMP_ALLOCATOR_UNSEEN = 1 << 2, /* the program's own malloc bypasses the hooks */
    DUMP_WINDOWED = 1 << 3,         /* recording was paused for part of the run */
    DUMP_TABLES_FAILED = 1 << 4,    /* libunwind failed; a DUMP_TEXT_DECODER_FAILURE says why */
    DUMP_ANALYSIS_FAILED = 1 << 5,  /* the same for Zydis */
    DUMP_HAS_POOLS = 1 << 6,        /* the program called profinj_alloc() */
    DUMP_HEAP_AUTO = 1 << 7,        /* an allocation's size may tell of a longer heap period */
};

enum dump_end {
    DUMP_END_NONE, /* still running, or killed */
    DUMP_END_EXIT,
    DUMP_END_EXEC,
};

/* Why recording stopped while the program ran on. */
enum dump_stop {
    DUMP_STOP_NONE,
    DUMP_STOP_MAX_SIZE,
    DUMP_STOP_FILE_LIMIT, /* RLIMIT_FSIZE */
    DUMP_STOP_DISK_FULL,
    DUMP_STOP_NO_MEMORY,
};

/* Counts of what could not be recorded. */
enum dump_loss {
    DUMP_LOSS_THREADS,     /* threads with no memory for their state */
    DUMP_LOSS_TIMERS,      /* threads with no timer */
    DUMP_LOSS_ALLOCATIONS, /* sampled allocations that were not written */
    DUMP_LOSS_FREES,
    DUMP_LOSS_MAPPINGS,
    DUMP_LOSS_FAULT_EVENTS, /* threads that perf refused a fault event; see perf_errno */
    DUMP_LOSS_CLOCK_EVENTS, /* threads sampled only at kernel ticks, below the rate set */
    DUMP_LOSS_MODULES,
    DUMP_LOSS_KEPT,       /* records and frames that did not fit in the tables of PROFINJ_KEEP */
    DUMP_LOSS_LOCK_WAITS, /* in threads that have no state */
    DUMP_LOSS_SLOTS = 32,
};

/* The kernel's totals for a thread or a process. */
struct dump_usage {
    uint64_t cpu_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
};

struct dump_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint32_t machine; /* the ELF e_machine */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t image; /* the <n> of the file's name */
    int32_t rank;   /* under MPI or Slurm, else -1 */
    _Atomic uint32_t flags;
    char host[72];

    /* The clocks at timestamp 0. A record is timestamp * ns_per_unit / 2^32 ns after them. */
    uint64_t start_realtime_ns;
    uint64_t start_monotonic_ns;
    _Atomic uint64_t ns_per_unit;

    /* The settings in effect. */
    uint32_t modes;
    uint32_t hz;
    uint32_t depth;
    uint32_t kernel_tick_ns;
    /*
     * A block of Z bytes is recorded with probability 1 - exp(-(Z + 1) / heap_period), and always
     * when Z >= heap_always. Exact mode has both at 0.
     */
    uint64_t heap_period;
    uint64_t heap_always;
    uint64_t fault_period; /* 0 is automatic, 1 is exact */

    /* Chunks lie below this offset. The file of a killed process is longer, and sparse. */
    _Atomic uint64_t size;
    _Atomic uint32_t end;
    _Atomic int32_t exit_status;
    _Atomic uint32_t stop;
    _Atomic int32_t perf_errno; /* of the last refused perf_event_open; -1 if PROFINJ_PERF=off */
    _Atomic uint64_t losses[DUMP_LOSS_SLOTS];

    /* The kernel's totals continue across an exec, so the next image subtracts these. */
    struct dump_usage process_at_exec;
    struct dump_usage thread_at_exec;
};

/* Live records are all at time 0, so their chunks share this writer. */
#define DUMP_LIVE_WRITER UINT32_MAX

enum dump_chunk_flag {
    DUMP_CHUNK_DEFINITIONS = 1 << 0, /* holds a record whose kind is below DUMP_FIRST_EVENT */
    DUMP_CHUNK_FRAMES = 1 << 1,      /* these two hold cells, not records; see ring_format.h */
    DUMP_CHUNK_KEPT = 1 << 2,
};

/*
 * The magic is stored last. A page below header.size that starts with zero is part of a chunk that
 * was reserved and never begun. A writer's chunks are in time order in the file.
 */
struct dump_chunk {
    _Atomic uint32_t magic;
    uint32_t size;         /* with this header */
    _Atomic uint32_t used; /* bytes of whole records after this header */
    _Atomic uint32_t flags;
    uint32_t writer;
    uint32_t turn; /* in version 2, counts the chunks in the order that they were taken */
    uint64_t start_timestamp; /* what the first record's time is relative to */
};

/* The layouts that docs/dump-format.md gives. */
DUMP_ASSERT_OFFSET(struct dump_header, version, 8);
DUMP_ASSERT_OFFSET(struct dump_header, pid, 20);
DUMP_ASSERT_OFFSET(struct dump_header, rank, 32);
DUMP_ASSERT_OFFSET(struct dump_header, flags, 36);
DUMP_ASSERT_OFFSET(struct dump_header, host, 40);
DUMP_ASSERT_OFFSET(struct dump_header, start_realtime_ns, 112);
DUMP_ASSERT_OFFSET(struct dump_header, modes, 136);
DUMP_ASSERT_OFFSET(struct dump_header, heap_period, 152);
DUMP_ASSERT_OFFSET(struct dump_header, size, 176);
DUMP_ASSERT_OFFSET(struct dump_header, end, 184);
DUMP_ASSERT_OFFSET(struct dump_header, losses, 200);
DUMP_ASSERT_OFFSET(struct dump_header, process_at_exec, 456);
DUMP_ASSERT_SIZE(struct dump_header, 568);
DUMP_ASSERT_OFFSET(struct dump_chunk, used, 8);
DUMP_ASSERT_OFFSET(struct dump_chunk, writer, 16);
DUMP_ASSERT_OFFSET(struct dump_chunk, start_timestamp, 24);
DUMP_ASSERT_SIZE(struct dump_chunk, 32);

#endif
