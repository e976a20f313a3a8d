/*
 * The kinds of record in a dump, their structs, and the constants that their fields hold. The
 * kinds and structs are generated from the schema in records.def.
 *
 * A record is encoded as its kind (one byte), the length of the rest, the timestamp delta since the
 * chunk's previous record, and its fields. A reader skips unknown kinds and extra fields, and reads
 * missing fields as 0. Threads and stacks are numbered from 1 in each dump; stack 0 is "no stack".
 */
#ifndef PROFINJ_COMMON_RECORDS_H
#define PROFINJ_COMMON_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set in the address of a block from profinj_alloc(), which may start where its pool does. */
#define DUMP_POOL_BLOCK (UINT64_C(1) << 60)

enum {
    DUMP_MAX_DEPTH = 1 << 16,
    DUMP_MAX_TEXT = 1 << 15,
    DUMP_MAX_BUILD_ID = 64,
    DUMP_MAX_WORDS = 12,
    DUMP_MAX_COUNTERS = 16,
    DUMP_MAX_REGION_NAME = 1024,
    DUMP_HISTOGRAM_COLUMNS = 64,
    DUMP_HUGE_PAGE = 2 << 20,
    DUMP_MIN_WATCHED_BLOCK = 16 << 10,
    /* With DUMP_HEAP_AUTO, these bits of a size tell how often the heap period was doubled. */
    DUMP_DOUBLINGS_SHIFT = 48,
    DUMP_MAX_DOUBLINGS = 8,
    /* Precedes a live record's struct, to align it to 8 bytes. Such a record's time is 0. */
    DUMP_LIVE_PADDING = 4,
};

enum dump_kind {
#define RECORD(kind, number, name, fields) kind = (number),
#define LIVE_RECORD(kind, number, name, size, fields) kind = (number),
#include "preload/common/records.def"

    DUMP_FIRST_EVENT = 32,
    DUMP_KIND_LIMIT = 64, /* of the kinds in the schema */

    /*
     * Heap records are frequent, so they have a short form with no length. The low five bits of
     * the kind are the timestamp delta; at DUMP_SHORT_DELTA, a number follows that adds to it. Then
     * comes the address, as the difference D from the chunk's previous heap address (0 at first):
     * zigzag(D / 16) * 2 if 16 divides D, else zigzag(D) * 2 + 1. An allocation also has a stack,
     * whose innermost frame called the allocator, and a size.
     *
     * An allocation is timestamped after the allocator returns and a free before it is called, so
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
    DUMP_FRAME_TRUNCATED = 1,      /* the root of a stack that could not be unwound to its end */
    DUMP_FRAME_SKIPPED = 2,        /* replaces the middle of a stack that was too deep */
    DUMP_FRAME_SCRIPT_SKIPPED = 3, /* the same for its script frames */
    DUMP_FRAME_FIRST_ADDRESS = 4096,
};

/* A script frame is a tag that no address has, a DUMP_SCRIPT_CODE's id, and a position in it. */
enum {
    DUMP_SCRIPT_ID_SHIFT = 24,
    DUMP_SCRIPT_TAG_SHIFT = 56,
    DUMP_SCRIPT_TAG = 0x40,
    DUMP_SCRIPT_LAST_POSITION = (1 << DUMP_SCRIPT_ID_SHIFT) - 1, /* also for any beyond it */
};

static inline uint64_t dump_script_frame(uint32_t id, uint64_t position)
{
    return (uint64_t)DUMP_SCRIPT_TAG << DUMP_SCRIPT_TAG_SHIFT |
           (uint64_t)id << DUMP_SCRIPT_ID_SHIFT |
           (position < DUMP_SCRIPT_LAST_POSITION ? position : DUMP_SCRIPT_LAST_POSITION);
}

static inline bool dump_frame_is_script(uint64_t frame)
{
    return frame >> DUMP_SCRIPT_TAG_SHIFT == DUMP_SCRIPT_TAG;
}

static inline uint32_t dump_script_frame_id(uint64_t frame)
{
    return (uint32_t)(frame >> DUMP_SCRIPT_ID_SHIFT);
}

static inline uint32_t dump_script_frame_position(uint64_t frame)
{
    return frame & DUMP_SCRIPT_LAST_POSITION;
}

enum dump_language {
    DUMP_LANGUAGE_PYTHON = 1,
    DUMP_LANGUAGE_LISP = 2,
};

/* Each is the line table of that version and later ones. Positions count units of two bytes. */
enum dump_line_format {
    DUMP_LINES_NONE,
    DUMP_LINES_PYTHON_3_9,
    DUMP_LINES_PYTHON_3_10,
    DUMP_LINES_PYTHON_3_11,
};

enum dump_module_flag {
    DUMP_MODULE_PROGRAM = 1 << 0,
    DUMP_MODULE_PROFILER = 1 << 1, /* libprofinj.so, whose frames are never shown */
    DUMP_MODULE_VDSO = 1 << 2,
    DUMP_MODULE_ALLOCATOR = 1 << 3, /* provides malloc */
};

enum dump_text_kind {
    DUMP_TEXT_COMMAND = 1,         /* the arguments, each ended by a zero byte */
    DUMP_TEXT_DIRECTORY = 2,       /* the working directory at start */
    DUMP_TEXT_SETTING = 3,         /* PROFINJ_NAME=value, as the user gave it */
    DUMP_TEXT_MESSAGE = 4,         /* a message of the library, whether or not it was printed */
    DUMP_TEXT_DECODER_FAILURE = 5, /* why libunwind or Zydis failed */
    DUMP_TEXT_TITLE = 6,           /* what the process has written over its first argument */
};

/*
 * The amounts of a thread's DUMP_CPU and DUMP_FAULT records add up to the kernel's totals for it.
 * Records flagged REMAINDER or STARTUP count toward those totals but are not samples.
 */
enum dump_sample_flag {
    DUMP_SAMPLE_KERNEL = 1 << 0,    /* in the kernel; for faults, inside a system call */
    DUMP_SAMPLE_RECOVERED = 1 << 1, /* a frame came from instruction analysis or a frame pointer */
    DUMP_SAMPLE_PROFILER = 1 << 2,  /* the library's own cost */
    /*
     * What a thread used after its last sample. The stack is a guess: that sample's, or that of a
     * thread which was started the same way. It is 0 if there is no good guess.
     */
    DUMP_SAMPLE_REMAINDER = 1 << 3,
    DUMP_SAMPLE_STARTUP = 1 << 4, /* used before recording began: exec, loading, constructors */
    DUMP_SAMPLE_LATE = 1 << 5,    /* the signal was delayed, so the stack may be the wrong one */
    DUMP_SAMPLE_MAJOR = 1 << 6,   /* major faults */
    DUMP_SAMPLE_COUNTED = 1 << 7, /* faults counted by getrusage, charged to a CPU sample's stack */
    DUMP_SAMPLE_BIASED = 1 << 8,  /* taken at a tick, in a thread that ticks sample unfairly */
    DUMP_SAMPLE_GIL = 1 << 9,     /* a wait for an interpreter's global lock */
};

/* A value of 4 or 8 bytes that the code near a sample reads from memory, such as a pointer. */
struct dump_word {
    uint64_t address;
    uint64_t value;
};

/* What a new program's environment lacks. */
enum dump_program_flag {
    DUMP_PROGRAM_LOST_LIBRARY = 1 << 0, /* in LD_PRELOAD */
    DUMP_PROGRAM_LOST_RUN = 1 << 1,     /* this run's name, in PROFINJ_RUN */
};

enum dump_reaped_flag {
    DUMP_REAPED_HAS_STATUS = 1 << 0,
    DUMP_REAPED_BEFORE_RUN = 1 << 1, /* the totals when the run began, which are no part of it */
};

enum dump_wait {
    DUMP_WAIT_SYSTEM_CALL,
    DUMP_WAIT_BLOCKED,  /* outside a system call, as in a major fault */
    DUMP_WAIT_RUNNABLE, /* waiting for a CPU */
    DUMP_WAIT_UNKNOWN,
};

enum dump_lock_flag {
    DUMP_LOCK_FUTEX = 1 << 0, /* in syscall(SYS_futex), which may also wait for something else */
    DUMP_LOCK_FUTEX_VALUE_2 = 1 << 1, /* which a futex mutex has while it is locked with waiters */
    DUMP_LOCK_SAW_RELEASE = 1 << 2,   /* a thread of this process released the lock meanwhile */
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

enum dump_level_kind {
    DUMP_LEVEL_SITE,  /* the live bytes of one stack */
    DUMP_LEVEL_TOTAL, /* those of all stacks, in a periodic snapshot */
    DUMP_LEVEL_PEAK,  /* the same, in the snapshot of the highest point */
};

enum dump_region_flag {
    DUMP_REGION_FIRST_CALL = 1 << 0, /* the first call of its name in this process */
    DUMP_REGION_EMPTY = 1 << 1,      /* empty regions, timed to measure the marks' overhead */
    DUMP_REGION_STRAY = 1 << 2,      /* `calls` counts the ends of this name that had no begin */
    DUMP_REGION_EXCESS = 1 << 3,     /* merges all regions beyond the library's limit */
};

enum dump_counter_flag {
    DUMP_COUNTER_SAMPLED = 1 << 0,   /* PROFINJ_EVENT, which has no count; else PROFINJ_COUNTERS */
    DUMP_COUNTER_USER_ONLY = 1 << 1, /* excludes the kernel */
    DUMP_COUNTER_NS = 1 << 2,
    DUMP_COUNTER_GAPS = 1 << 3, /* some thread could not open it, for its regions or to sample */
};

/* A perf event's count. It was on the hardware for `running_ns` out of `enabled_ns`. */
struct dump_count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* What became of a name in PROFINJ_CALLS. */
enum dump_calls_outcome {
    DUMP_CALLS_COUNTED,
    DUMP_CALLS_NOT_FOUND,
    DUMP_CALLS_NO_BREAKPOINT, /* all hardware breakpoints are in use */
    DUMP_CALLS_REFUSED,       /* by perf_event_open */
};

/* Bytes or a string, not terminated by a zero. */
struct dump_bytes {
    const void *data;
    size_t length;
};

/* The types of a FIELD. Every uint64_t is encoded as unsigned LEB128. */
typedef uint64_t dump_field_number;
typedef uint64_t dump_field_length; /* of a range that starts at the previous field */
typedef uint64_t dump_field_stack;  /* the analyzer resolves it into record.context.stack */
typedef uint64_t dump_field_amount; /* what a sample adds to its metric; also in record.amount */
typedef uint64_t dump_field_sample_flags;   /* dump_sample_flag; also in record.context.flags */
typedef struct dump_bytes dump_field_bytes; /* a length, at most DUMP_MAX_TEXT, and the bytes */
typedef struct dump_bytes dump_field_tail;  /* the rest of the record: a list with its own codec */

#define RECORD(kind, number, name, fields)                           \
    _Static_assert((kind) < DUMP_KIND_LIMIT, #kind " is too large"); \
    typedef struct name##_record {                                   \
        fields                                                       \
    } kind##_fields;
#define FIELD(type, name) dump_field_##type name;
#define LIVE_RECORD(kind, number, name, size, fields) \
    struct dump_##name {                              \
        fields                                        \
    };
#define LIVE_FIELD(offset, type, name) __typeof__(type) name; /* NOLINT(bugprone-macro-*) */
#include "preload/common/records.def"

#define DUMP_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " changed size")
#define DUMP_ASSERT_OFFSET(type, member, offset) \
    _Static_assert(offsetof(type, member) == (offset), #member " has moved")

/* Never called: it only gives each record's assertions a scope. */
static inline void dump_assert_live_layouts(void)
{
#define LIVE_RECORD(kind, number, name, size, fields) \
    {                                                 \
        typedef struct dump_##name layout;            \
        DUMP_ASSERT_SIZE(layout, size);               \
        fields                                        \
    }
#define LIVE_FIELD(offset, type, name) DUMP_ASSERT_OFFSET(layout, name, offset);
#include "preload/common/records.def"
}

#endif
