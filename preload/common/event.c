#include "preload/common/event.h"

#include <errno.h>
#include <string.h>

#include "preload/common/compiler.h"

enum {
    DEFAULT_PERIOD = 100003
};

bool event_list_next(const char **list, struct substring *name)
{
    while (**list) {
        const char *start = *list;
        bool in_terms = false;
        for (; **list && (in_terms || **list != ','); ++*list)
            in_terms ^= **list == '/';
        *name = substring_trim(start, *list - start);
        *list += **list == ',';
        if (name->length)
            return true;
    }
    return false;
}

bool event_parse_number(struct substring digits, unsigned base, uint64_t *number)
{
    static const char alphabet[] = "0123456789abcdef";
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const char *digit = memchr(alphabet, ascii_lower(digits.start[i]), base);
        if (!digit || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit - alphabet, number))
            return false;
    }
    return digits.length > 0;
}

/* Cuts `part` at its last `separator`, and gives what followed. False if there is none. */
static bool cut_suffix(struct substring *part, char separator, struct substring *suffix)
{
    const char *at = memrchr(part->start, separator, part->length);
    if (!at)
        return false;
    *suffix = substring_trim(at + 1, part->start + part->length - at - 1);
    *part = substring_trim(part->start, at - part->start);
    return true;
}

/* A count, with K, M or G if wanted; for a clock, also a time with its unit. */
static bool parse_period(struct substring text, struct event *event)
{
    char copy[32] = "";
    if (text.length == 0 || text.length >= sizeof copy)
        return false;
    memcpy(copy, text.start, text.length);
    bool is_time = event_is_clock(event) && ascii_lower(copy[text.length - 1]) == 's';
    bool is_valid = is_time ? quantity_parse_time(copy, &event->period)
                            : quantity_parse_size(copy, &event->period);
    return is_valid && event->period > 0 && event->period <= INT64_MAX / 2;
}

static bool parse_scope(struct substring letters, struct event *event)
{
    if (substring_is(letters, "u"))
        event->scope = EVENT_USER;
    else if (substring_is(letters, "k"))
        event->scope = EVENT_KERNEL;
    else
        return letters.length == 0 || substring_is(letters, "uk") || substring_is(letters, "ku");
    return true;
}

static bool parse_name(struct substring name, struct event *event)
{
    struct substring suffix;
    if (cut_suffix(&name, ':', &suffix) && !parse_scope(suffix, event))
        return false;
    if (cut_suffix(&name, '/', &suffix))
        return parse_scope(suffix, event) && cut_suffix(&name, '/', &suffix) &&
               event_parse_pmu(name, suffix, event);
    for (const struct event_name *row = event_names; row < event_names + event_name_count; row++)
        if (substring_is(name, row->name) || (row->alias && substring_is(name, row->alias))) {
            event->type = row->type;
            event->config[0] = row->config;
            event->period = row->period;
            return true;
        }
    event->type = PERF_TYPE_RAW;
    return name.length && ascii_lower(name.start[0]) == 'r' &&
           event_parse_number((struct substring){name.start + 1, name.length - 1}, 16,
                              event->config);
}

bool event_parse(struct substring text, struct event *event)
{
    struct substring period = {0};
    *event = (struct event){.period = DEFAULT_PERIOD};
    event->has_period = cut_suffix(&text, '@', &period);
    memcpy(event->name, text.start, MIN(text.length, sizeof event->name - 1));
    return parse_name(text, event) && (!event->has_period || parse_period(period, event));
}

static bool is_software(const struct event *event, uint64_t one, uint64_t other)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config[0] == one || event->config[0] == other);
}

bool event_is_clock(const struct event *event)
{
    return is_software(event, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_in_kernel_only(const struct event *event)
{
    return event->scope == EVENT_KERNEL ||
           is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS);
}

struct perf_event_attr event_attributes(const struct event *event)
{
    bool is_scoped = event->scope != EVENT_ANYWHERE;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = event->scope == EVENT_KERNEL,
        .exclude_kernel = event->scope == EVENT_USER,
        .exclude_hv = is_scoped,
    };
}

struct perf_event_attr event_sampling_attributes(const struct event *event)
{
    struct perf_event_attr attr = event_attributes(event);
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.sample_period = event->period;
    attr.wakeup_events = 1;
    return attr;
}

int event_open(const struct event *event, struct perf_event_attr *attr,
               int (*open)(const struct perf_event_attr *attr, void *target), void *target)
{
    if (attr->exclude_kernel && event_is_in_kernel_only(event))
        return EDOM;
    int error = open(attr, target);
    if (error != EACCES || attr->exclude_kernel || event_is_in_kernel_only(event))
        return error;
    attr->exclude_kernel = attr->exclude_hv = true;
    error = open(attr, target);
    /* Some PMUs cannot leave the kernel out, so the first refusal is the reason. */
    return error == EINVAL && event->type >= PERF_TYPE_MAX ? EACCES : error;
}

const char *event_explain(const struct event *event, int error)
{
    switch (error) {
    case EDOM:
        return "it happens only in the kernel, and user code alone is watched";
    case EACCES:
        return event_is_in_kernel_only(event)
                   ? "it happens in the kernel, which needs kernel.perf_event_paranoid <= 1"
                   : "kernel.perf_event_paranoid forbids it to this user";
    case EPERM:
        return "perf_event_open is blocked, as by a container's seccomp filter";
    case ENOSYS:
        return "this kernel or sandbox has no perf_event_open";
    case ENOENT:
    case ENODEV:
        return "this processor or virtual machine has no such counter";
    case EINVAL:
    case EOPNOTSUPP:
        return "this processor cannot count it for one thread in this way";
    case EBUSY:
    case ENOSPC:
        return "the processor's counters are all in use";
    case EMFILE:
    case ENFILE:
        return "there are too few file descriptors; raise ulimit -n";
    default:
        return "the kernel refused it";
    }
}
