/*
 * Finds the frame pointer of a frame whose table needs it, when its value is not known: the kernel
 * tells only the PC and the stack pointer of a blocked thread. Needs all signals blocked.
 */
#ifndef PROFINJ_UNWIND_FRAME_POINTER_SEARCH_H
#define PROFINJ_UNWIND_FRAME_POINTER_SEARCH_H

#include "preload/unwind/frame.h"

bool frame_pointer_search(struct memory_reader *reader, const struct frame *frame,
                          struct frame *caller);

#endif
