/*
 * Finds the caller of a frame whose rule needs the frame pointer when that is unknown, as in a
 * blocked thread. Searches the stack for a frame record whose chain of callers unwinds. Needs all
 * signals blocked.
 */
#ifndef PROFINJ_UNWIND_FRAME_POINTER_SEARCH_H
#define PROFINJ_UNWIND_FRAME_POINTER_SEARCH_H

#include "preload/unwind/frame.h"

bool frame_pointer_search(struct memory_reader *reader, const struct frame *frame,
                          struct frame *caller);

#endif
