#include "preload/common/quantity.h"

#include <string.h>

#include "preload/common/compiler.h"

struct unit {
    const char *name;
    uint64_t scale;
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

struct substring substring_trim(const char *text, size_t length)
{
    while (length > 0 && is_space(text[0])) {
        text++;
        length--;
    }
    while (length > 0 && is_space(text[length - 1]))
        length--;
    return (struct substring){text, length};
}

bool substring_is(struct substring part, const char *keyword)
{
    if (strlen(keyword) != part.length)
        return false;
    for (size_t i = 0; i < part.length; i++) {
        if (ascii_lower(part.start[i]) != ascii_lower(keyword[i]))
            return false;
    }
    return true;
}

/* A decimal number and one of `units`, which end at a NULL name. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    while (is_space(*text))
        text++;
    uint64_t digits = 0;
    uint64_t divisor = 1;
    bool seen_digit = false;
    bool seen_point = false;
    for (; is_digit(*text) || (*text == '.' && !seen_point); text++) {
        if (*text == '.') {
            seen_point = true;
            continue;
        }
        seen_digit = true;
        if (__builtin_mul_overflow(digits, 10, &digits) ||
            __builtin_add_overflow(digits, *text - '0', &digits) ||
            (seen_point && __builtin_mul_overflow(divisor, 10, &divisor)))
            return false;
    }
    struct substring name = substring_trim(text, strlen(text));
    while (units->name && !substring_is(name, units->name))
        units++;
    if (!seen_digit || !units->name || (units->scale == 1 && digits % divisor != 0))
        return false;
    unsigned __int128 value = (unsigned __int128)digits * units->scale / divisor;
    if (value > UINT64_MAX)
        return false;
    *result = (uint64_t)value;
    return true;
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
    static const struct unit units[] = {{"", 1}, {NULL, 0}};
    /* "1.000" is a thousand to some people, so it is not taken for 1. */
    return !strchr(text, '.') && parse_scaled(text, units, count);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},          {"b", 1},        {"k", 1 << 10},   {"kb", 1 << 10},
        {"kib", 1 << 10}, {"m", 1 << 20},  {"mb", 1 << 20},  {"mib", 1 << 20},
        {"g", 1 << 30},   {"gb", 1 << 30}, {"gib", 1 << 30}, {NULL, 0},
    };
    return parse_scaled(text, units, bytes);
}

bool quantity_parse_time(const char *text, uint64_t *ns)
{
    static const struct unit units[] = {
        {"", 1000000000},      {"ns", 1},          {"us", 1000},         {"ms", 1000000},
        {"s", 1000000000},     {"m", 60000000000}, {"min", 60000000000}, {"h", 3600000000000},
        {"d", 86400000000000}, {NULL, 0},
    };
    return parse_scaled(text, units, ns);
}

bool quantity_parse_switch(const char *text, bool *on)
{
    static const char *const names[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
    struct substring part = substring_trim(text, strlen(text));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (substring_is(part, names[i])) {
            *on = i % 2 == 1;
            return true;
        }
    }
    return false;
}
