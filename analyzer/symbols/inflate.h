/* Decompression of ELF sections. Each returns memory from malloc, or NULL if the data is bad. */
#ifndef PROFINJ_SYMBOLS_INFLATE_H
#define PROFINJ_SYMBOLS_INFLATE_H

#include "analyzer/symbols/bytes.h"

uint8_t *inflate_zlib(struct bytes packed, size_t size);
uint8_t *inflate_zstd(struct bytes packed, size_t size);
uint8_t *inflate_xz(struct bytes packed, size_t *size);

#endif
