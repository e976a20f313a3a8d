/* The kernel's counts of CPU time, faults and context switches. May be used anywhere. */
#ifndef PROFINJ_SYS_USAGE_H
#define PROFINJ_SYS_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

#include "preload/common/compiler.h"
#include "preload/common/format.h"

/* What earlier images of this process used, and what its first thread used before the library. */
struct usage_start {
    struct dump_usage earlier_process;
    struct dump_usage earlier_thread;
    struct dump_usage first_thread;
};

extern HIDDEN struct usage_start usage_start;

/* Of the calling thread. */
struct dump_usage usage_of_thread(void);

/* `peak_resident` is in bytes, and may be NULL. */
struct dump_usage usage_of_process(uint64_t *peak_resident);

struct fault_counts {
    uint64_t minor;
    uint64_t major;
};

/* Of the calling thread. */
struct fault_counts usage_faults(void);

/* Of another thread, or zeros. Signals are blocked. */
struct fault_counts usage_faults_of(uint32_t tid);

/* The thread's faults between these count as the library's. A nested begin returns false. */
bool usage_begin_own(void);
void usage_end_own(void);

/* memory_make_writable() between those two, since no perf event sees its faults. */
int usage_populate(void *memory, size_t size);

/* The library's faults since the last call. `now` is a fresh result of usage_faults(). */
struct fault_counts usage_take_own(struct fault_counts now);

struct dump_usage usage_less(struct dump_usage usage, const struct dump_usage *earlier);

enum stat_field {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_START_TIME = 22,
};

/* A number from the text of /proc/PID/stat, or 0 if it is not there. */
uint64_t usage_stat_field(const char *line, enum stat_field field);

/* The soft limit of a resource, such as RLIMIT_NOFILE. */
uint64_t usage_limit(int resource);

#endif
