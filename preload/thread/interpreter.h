/*
 * The interface to a language runtime whose functions do not show in native stacks. Its frames are
 * called script frames. To add one, make a folder in languages/, a row in runtime/interpreters.c,
 * and a row for its dump_language in analyzer/symbols/scripts.c. A process has at most one.
 */
#ifndef PROFINJ_THREAD_INTERPRETER_H
#define PROFINJ_THREAD_INTERPRETER_H

#include "preload/sys/loader.h"
#include "preload/thread/thread.h"

/* The anchor of a frame that directly follows its caller, with no native frame between. */
#define ANCHOR_AT_CALLER UINTPTR_MAX

struct script_frame {
    uintptr_t word; /* from dump_script_frame() */
    /*
     * An address in the stack frame of the native function that runs it. The script frame is put
     * just before that one, whose changing PC then does not make a new stack of all script frames.
     */
    uintptr_t anchor;
};

/* One walk of a thread's script frames. */
struct script_walk {
    struct thread *self;          /* has the writer, and the unwinder that made `native` */
    const struct thread *blocked; /* whose stack it is; NULL for the calling thread's */
    const struct unwind_stack *native;
    struct script_frame *frames; /* not for an interpreter to use, like `capacity` */
    uint32_t capacity;
    uint32_t count; /* of the frames added; may be lowered, to take the last ones back */
};

/* The slow path of script_walk_add(). */
bool script_walk_add_to_ring(struct script_walk *walk, struct script_frame frame);

/* Adds the next frame, from the leaf to the root. False if the walk is too long, and must end. */
static ALWAYS_INLINE bool script_walk_add(struct script_walk *walk, struct script_frame frame)
{
    if (UNLIKELY(walk->count >= walk->capacity))
        return script_walk_add_to_ring(walk, frame);
    walk->frames[walk->count++] = frame;
    return true;
}

/* The frame that was added last. There must be one. */
struct script_frame *script_walk_last(struct script_walk *walk);

/* The stack pointer of walk->native->frames[index], or 0 if that is not known. */
uintptr_t script_walk_native_sp(const struct script_walk *walk, uint32_t index);

struct interpreter {
    /* Part of the file name of a runtime that may be loaded by dlopen, or NULL. */
    const char *library_name;
    /*
     * Whether a module is this runtime. If so, it either sets `interpreter_current` or says why it
     * cannot. It is asked about each module at the start; about one that `is_late`, it is asked on
     * a work stack when a stack first has a frame there, and that module may be unloaded again.
     */
    bool (*attach)(const struct loaded_module *module, bool is_late);
    /* Runs in the library's constructor, where the runtime may be called. May be NULL. */
    void (*before_main)(void);
    /*
     * Adds the script frames, and describes new functions to the dump; see dump/script_code.h. Runs
     * on a work stack, also in a signal handler, so the runtime may be in any state.
     */
    void (*walk)(struct script_walk *walk);
    /*
     * In place of `walk`, for a runtime that compiles to native code: the script frame that stands
     * for an address in a stack, or else that address. Runs where `walk` would.
     */
    uintptr_t (*name_frame)(struct memory_reader *reader, struct writer *writer, uintptr_t address);
    /* Whether a futex is part of the runtime's global lock. May be NULL. */
    bool (*is_global_lock)(uintptr_t address);
};

/* NULL in most programs. It is set at most once. */
extern HIDDEN const struct interpreter *_Atomic interpreter_current;

#endif
