/*
 * Mapping a chunk takes several system calls. So in a process with many threads, their first chunks
 * are mapped in batches. May be called anywhere, while the process records without PROFINJ_KEEP.
 */
#ifndef PROFINJ_DUMP_SPARE_PAGES_H
#define PROFINJ_DUMP_SPARE_PAGES_H

#include "preload/dump/file.h"

/* As dump_file_next_chunk(), for a writer's first chunk, of one page. */
bool spare_pages_take(struct chunk_mapping *mapping);

#endif
