#include "analyzer/analyses/measure/availability.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static int try_open(const struct perf_event_attr *wanted, void *unused)
{
    (void)unused;
    struct perf_event_attr attr = *wanted;
    attr.disabled = true;
    long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    close((int)fd);
    return 0;
}

struct availability event_availability(const struct event *event)
{
    struct perf_event_attr counting = event_attributes(event);
    int error = event_open(event, &counting, try_open, NULL);
    if (error)
        return (struct availability){.problem = event_explain(event, error)};
    struct perf_event_attr sampling = event_sampling_attributes(event);
    return (struct availability){
        .counts_kernel = !counting.exclude_kernel || event_is_clock(event),
        .can_sample = event_open(event, &sampling, try_open, NULL) == 0,
    };
}
