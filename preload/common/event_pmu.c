/* Events spelled as PMU/TERMS/, encoded as the kernel describes under EVENT_PMU_DIRECTORY. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/common/compiler.h"
#include "preload/common/event.h"

struct pmu_file {
    char bytes[256];
    struct substring text;
};

static bool read_pmu_file(struct substring pmu, const char *folder, struct substring name,
                          struct pmu_file *description)
{
    char path[sizeof EVENT_PMU_DIRECTORY + 3 * EVENT_MAX_NAME] = EVENT_PMU_DIRECTORY "/";
    if (pmu.length > EVENT_MAX_NAME || name.length > EVENT_MAX_NAME)
        return false;
    char *end = mempcpy(strchr(path, '\0'), pmu.start, pmu.length);
    memcpy(stpcpy(end, folder), name.start, name.length);

    /* Raw calls, which in the library pass no hook and are no cancellation points. */
    int saved_errno = errno;
    memset(description->bytes, 0, sizeof description->bytes);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length = 0;
    if (fd >= 0) {
        length = syscall(SYS_read, fd, description->bytes, sizeof description->bytes);
        syscall(SYS_close, fd);
    }
    errno = saved_errno;
    description->text = substring_trim(description->bytes, MAX(length, 0));
    return length > 0;
}

/* Takes the text up to `separator`, or all of it. */
static struct substring take_until(struct substring *text, char separator)
{
    const char *at = memchr(text->start, separator, text->length);
    size_t length = at ? (size_t)(at - text->start) : text->length;
    struct substring part = substring_trim(text->start, length);
    text->start += length + !!at;
    text->length -= length + !!at;
    return part;
}

static bool parse_value(struct substring text, uint64_t *value)
{
    if (text.length > 2 && substring_is((struct substring){text.start, 2}, "0x"))
        return event_parse_number((struct substring){text.start + 2, text.length - 2}, 16, value);
    return event_parse_number(text, 10, value);
}

static uint64_t *config_named(struct substring name, struct event *event)
{
    static const char *const names[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (substring_is(name, names[i]))
            return &event->config[i];
    return NULL;
}

bool event_place_bits(struct substring format, uint64_t value, struct event *event)
{
    uint64_t *config = config_named(take_until(&format, ':'), event);
    while (config && format.length) {
        struct substring range = take_until(&format, ',');
        uint64_t first;
        uint64_t last;
        if (!parse_value(take_until(&range, '-'), &first))
            return false;
        if (!parse_value(range, &last))
            last = first;
        for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *config |= (value & 1) << bit;
    }
    return config && value == 0;
}

static bool apply_terms(struct substring pmu, struct substring terms, bool is_alias,
                        struct event *event)
{
    while (terms.length) {
        struct substring term = take_until(&terms, ',');
        struct substring name = take_until(&term, '=');
        uint64_t value = 1;
        if (term.length && !parse_value(substring_trim(term.start, term.length), &value))
            return false;
        struct pmu_file description;
        uint64_t *config = config_named(name, event);
        if (config) {
            *config = value;
        } else if (read_pmu_file(pmu, "/format/", name, &description)) {
            if (!event_place_bits(description.text, value, event))
                return false;
        } else if (is_alias || !read_pmu_file(pmu, "/events/", name, &description) ||
                   !apply_terms(pmu, description.text, true, event)) {
            return false;
        }
    }
    return true;
}

static bool read_type(struct substring pmu, uint32_t *type)
{
    struct pmu_file description;
    uint64_t value;
    if (!read_pmu_file(pmu, "/type", (struct substring){"", 0}, &description) ||
        !parse_value(description.text, &value))
        return false;
    *type = value;
    return true;
}

bool event_parse_pmu(struct substring pmu, struct substring terms, struct event *event)
{
    return read_type(pmu, &event->type) && terms.length && apply_terms(pmu, terms, false, event);
}

size_t event_hybrid_pmus(uint32_t types[EVENT_MAX_CORE_TYPES])
{
    static const char *const names[EVENT_MAX_CORE_TYPES] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        count += read_type((struct substring){names[i], strlen(names[i])}, &types[count]);
    return count;
}
