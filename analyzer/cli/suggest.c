#include "analyzer/cli/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_WORD = 63
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes, and swaps of two neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = smaller(smaller(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                least = smaller(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    }
    return edits[a_length][b_length];
}

size_t suggestion_distance(const char *typed, const char *candidate)
{
    size_t typed_length = strlen(typed);
    size_t length = strlen(candidate);
    if (typed_length == 0 || typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return SIZE_MAX;
    size_t distance = edit_distance(typed, typed_length, candidate, length);
    size_t shorter = smaller(typed_length, length);
    bool is_part = shorter >= 3 && (strcasestr(candidate, typed) || strcasestr(typed, candidate));
    return is_part || distance <= (shorter + 1) / 3 ? distance : SIZE_MAX;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t distance = suggestion_distance(suggestion->typed, candidate);
    if (distance != SIZE_MAX && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
