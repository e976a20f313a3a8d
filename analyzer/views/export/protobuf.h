/* Builds a Protocol Buffers message in memory: the little of the encoding that pprof needs. */
#ifndef PROFINJ_VIEWS_EXPORT_PROTOBUF_H
#define PROFINJ_VIEWS_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Starts as all zero. */
struct protobuf {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

void protobuf_deinit(struct protobuf *message);

/* A number with no field: an element of a packed list. */
void protobuf_varint(struct protobuf *message, uint64_t number);

void protobuf_number(struct protobuf *message, unsigned field, uint64_t number);
void protobuf_text(struct protobuf *message, unsigned field, const char *text);

/* What is added between these two is one inner message or packed list. They nest. */
size_t protobuf_begin(struct protobuf *message, unsigned field);
void protobuf_end(struct protobuf *message, size_t begun);

void protobuf_write_gzip(const struct protobuf *message, FILE *out);

#endif
