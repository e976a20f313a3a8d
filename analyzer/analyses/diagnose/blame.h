/* Which line of a stack the user can change, and tables by such lines. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_BLAME_H
#define PROFINJ_ANALYSES_DIAGNOSE_BLAME_H

#include "analyzer/base/patterns.h"
#include "analyzer/profile/profile.h"

/*
 * The innermost node of the user's own code, past wrappers such as xmalloc. Where there is none,
 * the innermost outside the C and C++ runtimes. 0 for a stack with no code.
 */
uint32_t blame_node(const struct profile *profile, uint32_t stack);

/* That node's frame, or NULL. */
const struct frame *blame_frame(const struct profile *profile, uint32_t stack);

/* The innermost frame of the user's at a location, or NULL. */
const struct frame *location_user_frame(const struct location *location);

bool function_is_stub(const struct function *function);

bool frame_same_line(const struct frame *a, const struct frame *b);

/* Numbers the lines of frames from 0, as they are first seen. Starts as all zero. */
struct line_numbers {
    struct id_map ids;
    size_t count;
};

size_t line_numbers_add(struct line_numbers *numbers, const struct frame *frame);

/* SIZE_MAX for a line that was never added. */
size_t line_numbers_find(const struct line_numbers *numbers, const struct frame *frame);

#endif
