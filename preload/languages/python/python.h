/* What the library knows of the process's CPython. Private to this folder. */
#ifndef PROFINJ_LANGUAGES_PYTHON_PYTHON_H
#define PROFINJ_LANGUAGES_PYTHON_PYTHON_H

#include "preload/languages/python/layouts.h"
#include "preload/thread/interpreter.h"

struct python {
    struct python_layout layout; /* with real offsets in all versions */
    const struct link_map *map;
    bool is_late;
    struct address_range module;
    struct address_range runtime;   /* _PyRuntime */
    struct address_range evaluator; /* _PyEval_EvalFrameDefault, without its cold part */
    uintptr_t code_type, string_type, bytes_type;

    uint32_t
        frame_bytes; /* from the start of a frame, enough for a word at each field that is read */

    /* Offsets in a code object. */
    uint64_t code_name, code_file, code_first_line, code_lines, code_instructions;

    /* Each of these only loads a global or thread-specific pointer, so a handler may call it. */
    uintptr_t (*own_thread_state)(void);
    uintptr_t (*gil_holder)(void); /* NULL from 3.12, where it may allocate */
    uintptr_t (*main_interpreter)(void);
    int (*is_finalizing)(void);
};

extern HIDDEN struct python python;

enum {
    /* For 256 MiB. A page that another has displaced is only slower to read. */
    KNOWN_PAGE_SLOTS = 1 << 16
};

/* 0 on failure. */
uint64_t python_read_word(struct memory_reader *reader, uintptr_t address);

/*
 * Page numbers of live arenas and stacks of frames, direct-mapped. A thread may read these pages
 * without a test after python_pin_frames().
 */
extern HIDDEN _Atomic uintptr_t python_known_pages[KNOWN_PAGE_SLOTS];

static ALWAYS_INLINE bool python_is_in_known_page(uintptr_t address)
{
    uintptr_t page = address / MIN_PAGE_BYTES;
    /* Relaxed: the GIL orders it, also for the frames of a thread that has since released it. */
    return page && page == atomic_load_explicit(&python_known_pages[page % KNOWN_PAGE_SLOTS],
                                                memory_order_relaxed);
}

/* Reads a field of up to 8 bytes that is aligned to its size; cast it to that size. */
static ALWAYS_INLINE uint64_t python_read_in_place(uintptr_t address)
{
    return *(const uint64_t *)(address & -8) >> address % 8 * 8;
}

/* The same for any address. 0 on failure. */
static ALWAYS_INLINE uint64_t python_read(struct memory_reader *reader, uintptr_t address)
{
    if (reader->pages_stay_mapped && python_is_in_known_page(address))
        return python_read_in_place(address);
    return python_read_word(reader, address & -8) >> address % 8 * 8;
}

/* frames.c */
void python_walk(struct script_walk *walk);

/* code_objects.c: starts to watch for the end of code objects, whose addresses are then reused. */
void python_watch_code_objects(void);

/* Whether the library that was attached is still the one at its addresses. */
bool python_is_still_loaded(struct memory_reader *reader);

/* The id of a code object in the dump, or 0 if it is none or stands for no function. */
uint32_t python_code_id(struct memory_reader *reader, struct writer *writer, uintptr_t code);

/* pymalloc.c: hooks arenas and small objects. Call before the interpreter is initialized. */
void python_hook_allocator(void);

/* pins.c: call once the arena allocator is hooked. Without that, there are no pins. */
void python_pins_start(void);
bool python_has_pins(void);

/*
 * Keeps the known pages that hold the calling thread's frames mapped, until python_unpin_frames().
 * Returns false, with nothing to undo, if another thread may free those frames.
 */
bool python_pin_frames(void);
void python_unpin_frames(void);

/* For the hook that unmaps an arena or a stack of frames, after it has made the pages unknown. */
bool python_may_be_pinned(void);

#endif
