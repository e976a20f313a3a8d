#include "preload/sys/usage.h"

#include <string.h>

#include "preload/sys/clock.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/memory.h"
#include "preload/sys/syscall.h"
#include "preload/sys/text.h"

struct usage_start usage_start;

static THREAD_LOCAL struct {
    bool is_counting;
    struct fault_counts mark;
    struct fault_counts sum;
} own;

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

static struct dump_usage read_usage(int who, uint64_t *peak_resident)
{
    /* Reading the exact clock also brings the times of getrusage up to date. */
    uint64_t thread_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, who, &usage);
    if (peak_resident)
        *peak_resident = usage.ru_maxrss * UINT64_C(1024);
    return (struct dump_usage){
        .cpu_ns = who == RUSAGE_THREAD ? thread_ns : ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
        .minor_faults = usage.ru_minflt,
        .major_faults = usage.ru_majflt,
        .user_ns = ns_of(usage.ru_utime),
        .kernel_ns = ns_of(usage.ru_stime),
        .voluntary_switches = usage.ru_nvcsw,
        .involuntary_switches = usage.ru_nivcsw,
    };
}

struct dump_usage usage_of_thread(void)
{
    return read_usage(RUSAGE_THREAD, NULL);
}

struct dump_usage usage_of_process(uint64_t *peak_resident)
{
    return read_usage(RUSAGE_SELF, peak_resident);
}

struct fault_counts usage_faults(void)
{
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct fault_counts){usage.ru_minflt, usage.ru_majflt};
}

static void count_own_until(struct fault_counts now)
{
    if (own.is_counting) {
        own.sum.minor += SATURATING_SUB(now.minor, own.mark.minor);
        own.sum.major += SATURATING_SUB(now.major, own.mark.major);
    }
    own.mark = now;
}

bool usage_begin_own(void)
{
    if (own.is_counting)
        return false;
    own.mark = usage_faults();
    own.is_counting = true;
    return true;
}

void usage_end_own(void)
{
    count_own_until(usage_faults());
    own.is_counting = false;
}

int usage_populate(void *memory, size_t size)
{
    bool is_outermost = usage_begin_own();
    int error = memory_make_writable(memory, size);
    if (is_outermost)
        usage_end_own();
    return error;
}

struct fault_counts usage_take_own(struct fault_counts now)
{
    count_own_until(now);
    struct fault_counts sum = own.sum;
    own.sum = (struct fault_counts){0};
    return sum;
}

uint64_t usage_stat_field(const char *line, enum stat_field field)
{
    /* Field 2 is the name, in parentheses, and may hold any character. */
    const char *place = strrchr(line, ')');
    for (unsigned i = 2; place && i < field; i++)
        place = strchr(place + 1, ' ');
    return place ? text_take_number(&place) : 0;
}

struct fault_counts usage_faults_of(uint32_t tid)
{
    char line[256];
    descriptors_read_task_file(tid, "stat", line, sizeof(line));
    return (struct fault_counts){usage_stat_field(line, STAT_MINOR_FAULTS),
                                 usage_stat_field(line, STAT_MAJOR_FAULTS)};
}

struct dump_usage usage_less(struct dump_usage usage, const struct dump_usage *earlier)
{
    return (struct dump_usage){
        SATURATING_SUB(usage.cpu_ns, earlier->cpu_ns),
        SATURATING_SUB(usage.minor_faults, earlier->minor_faults),
        SATURATING_SUB(usage.major_faults, earlier->major_faults),
        SATURATING_SUB(usage.user_ns, earlier->user_ns),
        SATURATING_SUB(usage.kernel_ns, earlier->kernel_ns),
        SATURATING_SUB(usage.voluntary_switches, earlier->voluntary_switches),
        SATURATING_SUB(usage.involuntary_switches, earlier->involuntary_switches),
    };
}

uint64_t usage_limit(int resource)
{
    struct rlimit limit = {0};
    SYSCALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}
