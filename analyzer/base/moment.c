#include "analyzer/base/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "analyzer/base/alloc.h"
#include "preload/common/quantity.h"

#define SECOND_NS UINT64_C(1000000000)

enum {
    LAST_YEAR = 2261 - 1900 /* whose ns since 1970 fit in 63 bits */
};

/* Reads "14:05", "14:05:09" or "14:05:09.25". Returns what follows, or NULL. */
static const char *parse_time_of_day(const char *text, struct tm *parts, uint64_t *fraction_ns)
{
    const char *rest = strptime(text, "%H:%M", parts);
    if (!rest || *rest != ':')
        return rest;
    rest = strptime(rest, ":%S", parts);
    if (!rest || (*rest != '.' && *rest != ','))
        return rest;
    for (uint64_t scale = SECOND_NS / 10; isdigit((unsigned char)*++rest); scale /= 10)
        *fraction_ns += (*rest - '0') * scale;
    return rest;
}

static bool parse_date(const char *text, struct moment *moment)
{
    struct tm parts = {.tm_isdst = -1};
    uint64_t fraction_ns = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && *rest)
        rest = strchr("Tt ", *rest) ? parse_time_of_day(rest + 1, &parts, &fraction_ns) : NULL;
    bool has_zone = rest && *rest;
    if (has_zone)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest || parts.tm_year > LAST_YEAR)
        return false;
    long offset = parts.tm_gmtoff;
    int day = parts.tm_mday;
    time_t seconds = has_zone ? timegm(&parts) - offset : mktime(&parts);
    *moment = (struct moment){MOMENT_DATE, seconds * SECOND_NS + fraction_ns};
    return seconds >= 0 && parts.tm_mday == day;
}

bool moment_parse(const char *text, struct moment *moment)
{
    *moment = (struct moment){.kind = MOMENT_ELAPSED};
    if (quantity_parse_time(text, &moment->ns))
        return true;
    struct substring part = substring_trim(text, strlen(text));
    AUTO_FREE char *trimmed = xstrndup(part.start, part.length);
    struct tm parts = {0};
    const char *rest = parse_time_of_day(trimmed, &parts, &moment->ns);
    if (!rest || *rest)
        return parse_date(trimmed, moment);
    moment->kind = MOMENT_TIME_OF_DAY;
    moment->ns += ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * SECOND_NS;
    return true;
}

/* That time of day, `days` after the day of `realtime_ns`. A day may have 23 or 25 hours. */
static uint64_t on_day(struct moment time_of_day, uint64_t realtime_ns, int days)
{
    struct tm parts = {0};
    localtime_r(&(time_t){(time_t)(realtime_ns / SECOND_NS)}, &parts);
    int seconds = (int)(time_of_day.ns / SECOND_NS);
    parts.tm_mday += days;
    parts.tm_hour = seconds / 3600;
    parts.tm_min = seconds / 60 % 60;
    parts.tm_sec = seconds % 60;
    parts.tm_isdst = -1;
    time_t whole = mktime(&parts);
    return whole < 0 ? 0 : whole * SECOND_NS + time_of_day.ns % SECOND_NS;
}

uint64_t moment_next_ns(struct moment time_of_day, uint64_t realtime_ns)
{
    uint64_t same_day = on_day(time_of_day, realtime_ns, 0);
    return same_day > realtime_ns ? same_day : on_day(time_of_day, realtime_ns, 1);
}

uint64_t moment_realtime_ns(struct moment moment, uint64_t start_ns, uint64_t end_ns)
{
    if (moment.kind != MOMENT_TIME_OF_DAY)
        return moment.kind == MOMENT_DATE ? moment.ns : start_ns + moment.ns;
    uint64_t after = moment_next_ns(moment, end_ns), before = on_day(moment, after, -1);
    return before >= start_ns || start_ns - before < after - end_ns ? before : after;
}

struct readable readable_clock(uint64_t realtime_ns)
{
    struct readable result = {""};
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)(realtime_ns / SECOND_NS)}, &parts))
        strftime(result.text, sizeof(result.text), "%FT%T%z", &parts);
    return result;
}

struct readable readable_duration(double ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"d", 86400e9}, {"h", 3600e9}, {"min", 60e9}};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (ns < 2 * units[i].ns)
            continue;
        struct readable result;
        snprintf(result.text, sizeof(result.text), "%.30s %s", readable_real(ns / units[i].ns).text,
                 units[i].name);
        return result;
    }
    return readable_ns(ns);
}
