/* Names and lines for script frames: those of a language such as Python, which a dump describes. */
#ifndef PROFINJ_SYMBOLS_SCRIPTS_H
#define PROFINJ_SYMBOLS_SCRIPTS_H

#include "analyzer/dump/dump.h"
#include "analyzer/symbols/symbols.h"

struct scripts;

/* Reads the dump's DUMP_SCRIPT_CODE records. It must stay open until scripts_destroy. */
struct scripts *scripts_create(struct symbols *symbols, const struct dump *dump);
void scripts_destroy(struct scripts *scripts);

/* For a frame that passes dump_frame_is_script(). The result belongs to the `symbols` object. */
const struct location *scripts_lookup(struct scripts *scripts, uint64_t frame);

#endif
