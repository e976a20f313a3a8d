/* Picks the line of a stack that the user can change, and numbers such lines for tables. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_BLAME_H
#define PROFINJ_ANALYSES_DIAGNOSE_BLAME_H

#include "analyzer/base/patterns.h"
#include "analyzer/profile/profile.h"

/*
 * The innermost node in user code, skipping wrappers such as xmalloc. If there is none, the
 * innermost outside the C and C++ runtimes. 0 for a stack that has no code.
 */
enum node_id blame_node(const struct profile *profile, enum node_id stack);

/* That node's frame, or NULL. */
const struct frame *blame_frame(const struct profile *profile, enum node_id stack);

/* Of the frames inlined at a location, the innermost in user code, or NULL. */
const struct frame *location_user_frame(const struct location *location);

/* Whether it is a PLT entry. */
bool function_is_stub(const struct function *function);

bool frame_same_line(const struct frame *a, const struct frame *b);

/* Numbers source lines from 0, in the order in which they are added. Starts as all zero. */
struct line_numbers {
    struct id_map ids;
    size_t count;
};

size_t line_numbers_add(struct line_numbers *numbers, const struct frame *frame);

/* SIZE_MAX for a line that was never added. */
size_t line_numbers_find(const struct line_numbers *numbers, const struct frame *frame);

#endif
