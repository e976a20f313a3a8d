/*
 * Where CPython keeps the fields that the library reads, on any 64-bit architecture. The offsets in
 * a code object are not here, because PyCode_Type lists them. tests/workloads/python/layout.c.in
 * checks this file against each version's headers.
 */
#ifndef PROFINJ_LANGUAGES_PYTHON_LAYOUTS_H
#define PROFINJ_LANGUAGES_PYTHON_LAYOUTS_H

#include <stdint.h>

/* The same in all versions. */
enum {
    OBJECT_REFERENCES = 0,
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16, /* of bytes and of str */
    BYTES_DATA = 32,
    STRING_STATE = 32,
    STRING_KIND_SHIFT = 2, /* 3 bits: the bytes in a character */
    STRING_IS_COMPACT = 1 << 5,
    STRING_IS_ASCII = 1 << 6,
    TYPE_NAME = 24,
    TYPE_BASIC_SIZE = 32,
    TYPE_DEALLOC = 48,
    TYPE_MEMBERS = 240,
    MEMBER_OFFSET = 16,
    MEMBER_BYTES = 40,
    MAX_POOLED_BYTES = 512, /* pymalloc passes larger blocks on to malloc */
    /* From 3.12. */
    THREAD_IS_ACTIVE = 1 << 4, /* in `thread_status`: it holds the GIL */
    FIRST_STACK_OWNER = 3,     /* from this `frame_owner` on, a frame lies in the C stack */
    /* From 3.13: the position of a flag in _Py_DebugOffsets, which starts _PyRuntime. */
    DEBUG_FREE_THREADED = 16,
    FIRST_DEBUG_OFFSETS_MINOR = 13,
};

/* 0 is for a field that is first in its struct, or that a version does not use. */
struct python_offsets {
    uint16_t interpreter_threads; /* in PyInterpreterState */
    uint16_t thread_next;         /* in PyThreadState */
    uint16_t thread_id;
    uint16_t thread_status;
    uint16_t thread_frame;
    uint16_t thread_cframe;
    uint16_t cframe_frame; /* in _PyCFrame, a local variable of the evaluator */
    uint16_t cframe_previous;
    uint16_t frame_previous; /* in PyFrameObject, or from 3.11 in _PyInterpreterFrame */
    uint16_t frame_code;
    uint16_t frame_position;
    uint16_t frame_owner;
};

struct python_layout {
    uint8_t minor;
    uint8_t ascii_data; /* where the characters of a str start */
    uint8_t compact_data;
    /* From FIRST_DEBUG_OFFSETS_MINOR on, each is the position of the offset in _Py_DebugOffsets. */
    struct python_offsets offsets;
};

static const struct python_layout python_layouts[] = {
    {9, 48, 72, {8, 8, 176, 0, 24, 0, 0, 0, 24, 32, 104, 0}},
    {10, 48, 72, {8, 8, 176, 0, 24, 48, 0, 8, 24, 32, 96, 0}},
    {11, 48, 72, {16, 8, 152, 0, 0, 56, 8, 16, 48, 32, 56, 0}},
    {12, 40, 56, {72, 8, 136, 24, 0, 56, 0, 8, 8, 0, 56, 70}},
    {13, 40, 56, {72, 168, 192, 216, 184, 0, 0, 0, 232, 240, 248, 264}},
    {14, 40, 56, {72, 192, 216, 240, 208, 0, 0, 0, 256, 264, 272, 288}},
};

#endif
