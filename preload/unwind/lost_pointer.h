/*
 * Finds the frame pointer of a frame whose table needs it, when its value is not known: the kernel
 * tells only the PC and the stack pointer of a blocked thread. Needs all signals blocked.
 */
#ifndef PROFINJ_UNWIND_LOST_POINTER_H
#define PROFINJ_UNWIND_LOST_POINTER_H

#include "preload/unwind/frame.h"

bool lost_pointer_leave(struct reader *reader, const struct frame *frame, struct frame *caller);

#endif
