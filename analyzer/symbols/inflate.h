/* Decompression of ELF sections. */
#ifndef PROFINJ_SYMBOLS_INFLATE_H
#define PROFINJ_SYMBOLS_INFLATE_H

#include "analyzer/base/cursor.h"

/* Whether `packed` could hold `size` bytes. An absurd size is a fault of the file. */
bool inflate_is_plausible(struct cursor packed, size_t size);

/* These return false unless the data is good and gives exactly `size` bytes. */
bool inflate_zlib(struct cursor packed, uint8_t *output, size_t size);
bool inflate_zstd(struct cursor packed, uint8_t *output, size_t size);

/* Returns memory from malloc, or NULL if the data is bad. */
uint8_t *inflate_xz(struct cursor packed, size_t *size);

#endif
