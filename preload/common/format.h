/*
 * The dump format: the one contract between the library and the analyzer.
 *
 * A dump is a header page followed by chunks. Each chunk belongs to one writer, holds that
 * writer's records in time order, and decodes without any other chunk. All integers are
 * little-endian. Numbers in this file never change meaning; new kinds, fields and flags are
 * appended. docs/dump-format.md is the long description.
 */
#ifndef PROFINJ_COMMON_FORMAT_H
#define PROFINJ_COMMON_FORMAT_H

#include <stdatomic.h>
#include <stdint.h>

#define DUMP_MAGIC "PROFINJ"
#define DUMP_SUFFIX ".profinj"

/* Set in the address of a block from profinj_alloc(), which may start where its pool does. */
#define DUMP_POOL_BLOCK (UINT64_C(1) << 60)

enum {
    DUMP_VERSION = 1,
    /* The size of the header, and the unit of chunk offsets and sizes. */
    DUMP_PAGE = 4096,
    DUMP_CHUNK_MAGIC = 0x4b4e4843,
    DUMP_MAX_CHUNK = 1 << 20,
    DUMP_MAX_DEPTH = 1 << 16,
    DUMP_MAX_TEXT = 1 << 15,
    DUMP_MAX_BUILD_ID = 64,
    DUMP_HUGE_PAGE = 2 << 20,
    DUMP_MIN_WATCHED_BLOCK = 16 << 10,
    DUMP_MAX_WORDS = 12,
};

enum dump_mode {
    DUMP_MODE_CPU = 1 << 0,
    DUMP_MODE_WALL = 1 << 1,
    DUMP_MODE_HEAP = 1 << 2,
    DUMP_MODE_FAULTS = 1 << 3,
};

enum dump_flag {
    DUMP_FORKED = 1 << 0,           /* began at a fork, with the memory of its parent */
    DUMP_FIRST_PROCESS = 1 << 1,    /* the process that began the run */
    DUMP_ALLOCATOR_UNSEEN = 1 << 2, /* the program has a malloc of its own, ahead of the hooks */
    DUMP_WINDOWED = 1 << 3,         /* recording was paused for part of the run */
    DUMP_TABLES_FAILED = 1 << 4,    /* libunwind failed; a DUMP_TEXT_DECODER_FAILURE says why */
    DUMP_ANALYSIS_FAILED = 1 << 5,  /* the same for Zydis */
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
    DUMP_LOSS_CLOCK_EVENTS, /* threads held to the kernel's tick, below the rate asked for */
    DUMP_LOSS_MODULES,
    DUMP_LOSS_SLOTS = 32,
};

/* Totals by the kernel, in the order of a DUMP_THREAD_END record. */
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

    /* The clocks at tick 0. A record's time is ticks * ns_per_unit / 2^32 after them. */
    uint64_t start_realtime_ns;
    uint64_t start_monotonic_ns;
    _Atomic uint64_t ns_per_unit;

    /* The settings in force. */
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

    /* The kernel's totals go on across an exec. These are for the next image to subtract. */
    struct dump_usage process_at_exec;
    struct dump_usage thread_at_exec;
};

enum dump_chunk_flag {
    DUMP_CHUNK_DEFINITIONS = 1 << 0, /* holds a record whose kind is below DUMP_FIRST_EVENT */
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
    uint32_t reserved;
    uint64_t start_timestamp; /* what the first record's time is relative to */
};

/*
 * A record is: its kind in one byte; the length of the rest; ticks since the chunk's previous
 * record; the fields listed below. Numbers are unsigned LEB128, and a `text` is a length and that
 * many bytes. A reader skips unknown kinds and extra fields, and reads missing fields as 0.
 *
 * Threads are numbered from 1 in each dump, and so are stack nodes. Stack 0 means "no stack".
 */
enum dump_kind {
    /* Definitions. A reader takes these first, so that any event may refer to any of them. */

    /*
     * first id, parent id, count, then `count` frames from the root's side, each as the zigzag
     * difference from the one before (the first from 0). They get consecutive ids, each the parent
     * of the next, and the first id is above the parent's. A frame is an address inside the
     * instruction that was running or calling, or a dump_frame. It lies in the module that was
     * present at this record's time. One stack may be defined again under other ids.
     */
    DUMP_STACK = 1,
    /*
     * start, end, load bias, dump_module_flag, file size, file mtime in ns, text build id, text
     * path. Written at start or when first met, so the module is present from the end of the last
     * one at these addresses. It may be written twice.
     */
    DUMP_MODULE = 2,
    DUMP_MODULE_END = 3,   /* start */
    DUMP_MODULE_IMAGE = 4, /* start, text ELF image: for a module with no file, as the vDSO */
    DUMP_TEXT = 5,         /* dump_text_kind, text */
    /* thread, tid, creating thread, creating stack, start routine, stack low, stack high */
    DUMP_THREAD_START = 6,
    DUMP_THREAD_NAME = 7, /* thread, text */
    /*
     * thread, then its own totals by the kernel: CPU ns, minor faults, major faults, user ns,
     * kernel ns, voluntary and involuntary switches. A thread that another thread's exit ends
     * has its CPU time alone. Then the ns that it waited for a CPU, or 0 if not asked.
     */
    DUMP_THREAD_END = 8,
    /* Kinds 16 to 31 are the definitions of regions, counters and call counts. */
    DUMP_REGION = 16, /* this and the next three are live records: see live_format.h */
    DUMP_REGION_TIMES = 17,
    DUMP_COUNTER = 18,
    DUMP_CALLS = 19,
    DUMP_CALLS_NAME = 20, /* dump_calls_outcome, text: one name of PROFINJ_CALLS */
    /*
     * One profinj_measure(): region, calls, whether the figure settled, then in picoseconds the
     * first call, and for one later call the minimum, median, 99th percentile, half the
     * interquartile range, and the cost of an empty function, which the others are without. Last,
     * the allocations and allocated bytes of all the calls.
     */
    DUMP_MEASUREMENT = 21,

    DUMP_FIRST_EVENT = 32,

    /* thread, region: whose the following events are. A chunk starts with both at 0. */
    DUMP_CONTEXT = 32,
    DUMP_CPU = 33, /* stack, ns, dump_sample_flag */
    /*
     * The 16 general registers in DWARF order, at the thread's DUMP_CPU record just before it. Then
     * a count, and for each dump_word: the zigzag of its address less the stack pointer, its value.
     */
    DUMP_REGISTERS = 34,
    /*
     * stack, ns, dump_sample_flag, samples, dump_wait, system call number. Time off the CPU: the
     * wall metric is these and the DUMP_CPU records together. The wait ends at the record's time.
     */
    DUMP_WAIT = 35,
    DUMP_FAULT = 36, /* stack, count, dump_sample_flag, address or 0 */
    /* address: the realloc that this thread's last free stood for has failed; the block lives. */
    DUMP_REALLOC_FAILED = 37,
    DUMP_MAP = 38,   /* stack, address, length, dump_map_flag, text path. Replaces what was there */
    DUMP_UNMAP = 39, /* address, length */
    DUMP_REMAP = 40, /* stack, old address, old length, address, length, dump_map_flag */
    /*
     * The process by the kernel, less what an earlier image of it used: user ns, kernel ns, minor
     * faults, major faults, voluntary and involuntary switches, peak resident bytes, resident
     * bytes, resident bytes of files and shared memory. The last two are 0 where unknown.
     */
    DUMP_STATUS = 41,
    DUMP_RECORDING = 42, /* 0 when paused, 1 when resumed */
    /* Kinds 48 to 55 describe resident memory, and 56 to 63 perf events. */
    /*
     * address, length, dump_resident_when, the bytes of that range in resident pages, the bytes in
     * wholly resident spans of DUMP_HUGE_PAGE, and at DUMP_RESIDENT_AT_BEGIN the bytes that the
     * range stands for. It is about a watched heap block or anonymous mapping, and lies between the
     * records that begin and end it. Where a site makes very many, a random part of them is
     * watched.
     */
    DUMP_RESIDENT = 48,
    /*
     * Follows a DUMP_RESIDENT for each watched range that has changed. The process's faults so
     * far, then its resident bytes: all, in files and shared memory, in the allocator's memory, in
     * stacks, and in the program's zero-filled data. The first two of those are 0 where unknown.
     */
    DUMP_RSS_SNAPSHOT = 49,
    DUMP_FORK = 50,      /* the process is about to fork; the child gets what is live now */
    DUMP_EVENT = 56,     /* stack, count, dump_sample_flag: a sample of PROFINJ_EVENT */
    DUMP_ALLOCATED = 57, /* blocks, bytes: all that a thread allocated since its last such record */

    /*
     * Heap records are frequent, so they have a short form with no length. The low five bits of
     * the kind are the ticks; at DUMP_SHORT_DELTA, a number follows that adds to them. Then comes
     * the address, as the difference D from the chunk's previous heap address (0 at first):
     * zigzag(D / 16) * 2 where 16 divides D, else zigzag(D) * 2 + 1. An allocation goes on with its
     * stack and size. Its stack's leaf called the allocator.
     *
     * An allocation is stamped after the allocator returns and a free before it is called, so
     * time orders the uses of an address across writers. A free of an unknown block is ignored,
     * and an allocation at a live address ends the block that was there.
     */
    DUMP_ALLOC = 0x80,
    DUMP_REALLOC = 0xa0, /* the allocating half of a realloc of an existing block */
    DUMP_FREE = 0xc0,
    DUMP_FREE_TEMPORARY = 0xe0, /* by the allocating thread, before its next allocation */
    DUMP_SHORT_DELTA = 0x1f,
};

enum dump_frame {
    DUMP_FRAME_TRUNCATED = 1, /* stands at the root of a stack that could not be finished */
    DUMP_FRAME_SKIPPED = 2,   /* stands for the middle of a stack that was too deep */
    DUMP_FRAME_FIRST_ADDRESS = 4096,
};

enum dump_module_flag {
    DUMP_MODULE_PROGRAM = 1 << 0,
    DUMP_MODULE_PROFILER = 1 << 1, /* libprofinj.so, whose frames are never shown */
    DUMP_MODULE_VDSO = 1 << 2,
    DUMP_MODULE_ALLOCATOR = 1 << 3, /* serves malloc */
};

enum dump_text_kind {
    DUMP_TEXT_COMMAND = 1,         /* the arguments, each ended by a zero byte */
    DUMP_TEXT_DIRECTORY = 2,       /* the working directory at start */
    DUMP_TEXT_SETTING = 3,         /* PROFINJ_NAME=value, as the user gave it */
    DUMP_TEXT_MESSAGE = 4,         /* what the library said, or would have said, on stderr */
    DUMP_TEXT_DECODER_FAILURE = 5, /* why libunwind or Zydis failed */
};

/*
 * The weights of a thread's DUMP_CPU and DUMP_FAULT records add up to its totals by the kernel.
 * Those flagged REMAINDER or STARTUP carry weight but are not samples.
 */
enum dump_sample_flag {
    DUMP_SAMPLE_KERNEL = 1 << 0,    /* in the kernel; for faults, inside a system call */
    DUMP_SAMPLE_RECOVERED = 1 << 1, /* a frame came from instruction analysis or a frame pointer */
    DUMP_SAMPLE_PROFILER = 1 << 2,  /* the library's own cost */
    /*
     * What a thread used after its last sample. The stack is a guess: that sample's, or that of a
     * thread which was started the same way. It is 0 where there is no good guess.
     */
    DUMP_SAMPLE_REMAINDER = 1 << 3,
    DUMP_SAMPLE_STARTUP = 1 << 4, /* used before recording began: exec, loading, constructors */
    DUMP_SAMPLE_LATE = 1 << 5,    /* the signal was held up, so the stack may not be the user's */
    DUMP_SAMPLE_MAJOR = 1 << 6,   /* major faults */
    DUMP_SAMPLE_COUNTED =
        1 << 7, /* faults since the last CPU sample, charged to this one's stack */
};

/* A count or a pointer, of 4 or 8 bytes, that the code near a sample reads from memory. */
struct dump_word {
    uint64_t address;
    uint64_t value;
};

enum dump_wait {
    DUMP_WAIT_SYSTEM_CALL,
    DUMP_WAIT_BLOCKED,  /* outside a system call, as in a major fault */
    DUMP_WAIT_RUNNABLE, /* waiting for a CPU */
    DUMP_WAIT_UNKNOWN,
};

enum dump_resident_when {
    DUMP_RESIDENT_AT_BEGIN,
    DUMP_RESIDENT_AT_SNAPSHOT,
    DUMP_RESIDENT_AT_RELEASE, /* of the whole range, or of part of a mapping */
};

enum dump_map_flag {
    DUMP_MAP_ALLOCATOR = 1 << 0, /* made by the allocator, to hold its blocks */
    DUMP_MAP_FILE = 1 << 1,
    DUMP_MAP_SHARED = 1 << 2,
    DUMP_MAP_NO_ACCESS = 1 << 3, /* PROT_NONE */
    DUMP_MAP_BREAK = 1 << 4,     /* brk or sbrk */
    DUMP_MAP_KEEP_OLD = 1 << 5,  /* an mremap that leaves the old range mapped */
};

#endif
