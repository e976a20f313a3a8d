/* Reads the prologue of a function that keeps a frame pointer. Needs operations_ready(). */
#ifndef PROFINJ_UNWIND_PROLOGUE_H
#define PROFINJ_UNWIND_PROLOGUE_H

#include "preload/unwind/reader.h"

/* The least distance from rsp up to rbp in the function's body; 0 if its prologue is not found. */
uint32_t prologue_frame_size(struct reader *reader, uintptr_t function);

#endif
