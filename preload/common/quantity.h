/*
 * Numbers, sizes, times and keywords as people type them: in any letter case, with spaces around.
 * Nothing here allocates or depends on the locale.
 */
#ifndef PROFINJ_COMMON_QUANTITY_H
#define PROFINJ_COMMON_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Part of a longer string, not terminated by a zero. */
struct substring {
    const char *start;
    size_t length;
};

/* Unlike tolower(), independent of the locale. */
static inline int ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* The first `length` bytes of `text`, without the spaces around them. */
struct substring substring_trim(const char *text, size_t length);

/* Compares, ignoring ASCII case. */
bool substring_is(struct substring part, const char *keyword);

/* "250". */
bool quantity_parse_count(const char *text, uint64_t *count);

/* "4096", "512K", "1.5 GiB", in powers of 1024. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* "250ms", "1.5s", "2m"; a bare number is seconds. */
bool quantity_parse_time(const char *text, uint64_t *ns);

/* on/off, 1/0, yes/no, true/false. */
bool quantity_parse_switch(const char *text, bool *on);

#endif
