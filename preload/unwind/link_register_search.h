/*
 * Finds the caller of a leaf function whose return address is still in the link register when that
 * is unknown, as in a blocked thread. The stack then holds only the caller's own return address.
 * The call before that names the caller, whose code is searched for its call of the leaf. Needs all
 * signals blocked.
 */
#ifndef PROFINJ_UNWIND_LINK_REGISTER_SEARCH_H
#define PROFINJ_UNWIND_LINK_REGISTER_SEARCH_H

#include "preload/unwind/frame.h"

bool link_register_search(struct memory_reader *reader, const struct frame *frame,
                          struct frame *caller);

#endif
