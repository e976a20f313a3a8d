/* Reports why the unwinder's decoders failed to load. May be used wherever message.h may. */
#ifndef PROFINJ_DUMP_DECODER_FAILURES_H
#define PROFINJ_DUMP_DECODER_FAILURES_H

#include "preload/dump/writer.h"

/* Writes the failures that this dump does not have yet. */
void decoder_failures_record(struct writer *writer);

#endif
