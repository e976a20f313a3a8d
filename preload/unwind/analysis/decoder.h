/* Decodes instructions with the architecture's decoder. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_ANALYSIS_DECODER_H
#define PROFINJ_UNWIND_ANALYSIS_DECODER_H

#include "preload/sys/memory_reader.h"
#include "preload/unwind/loading/private_library.h"

/* private_library_use() must succeed before decoder_decode() is called. */
extern HIDDEN struct private_library decoder_library;

void decoder_decode(struct memory_reader *reader, uintptr_t address, struct operation *operation);

#endif
