/*
 * Stack walks inside the profiled process, with no need for frame pointers.
 *
 * unwind_start() is for start-up only. Everything else may be called in a signal handler or an
 * allocator hook, by one caller at a time for each unwinder. errno is the caller's to keep.
 */
#ifndef PROFINJ_UNWIND_UNWIND_H
#define PROFINJ_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "preload/arch/arch.h"

/* One thread's unwinder. It remembers its last stack, so that the unchanged part costs little. */
struct unwinder;

struct unwind_stack {
    /* Root first, as a DUMP_STACK record holds them. Valid until the unwinder's next walk. */
    const uintptr_t *frames;
    /* From 1 to the depth plus 2, for DUMP_FRAME_TRUNCATED and DUMP_FRAME_SKIPPED. */
    uint32_t count;
    /* This many frames, counted from the root, are the same as in the previous stack. */
    uint32_t unchanged;
    bool recovered;
};

/* Starts the decoders, and returns whether both did. Walks use whichever methods work. */
bool unwind_start(void);

/* Why the decoder of tables, or of instructions, has failed; or NULL. Any walk may change it. */
const char *unwind_tables_failure(void);
const char *unwind_analysis_failure(void);

/* Forgets what is known of the code in a range, which has been unloaded. */
void unwind_forget(uintptr_t start, uintptr_t end);

/* Called in a forked child, where other threads may have vanished in the middle of a walk. */
void unwind_after_fork(void);

/* Bytes that an unwinder needs. It touches them only as deep stacks require. */
size_t unwinder_size(uint32_t depth);

/* `memory` is aligned to 64 bytes, and zero or a former unwinder of the same depth. */
struct unwinder *unwinder_init(void *memory, uint32_t depth);

/* Gives the bounds of the stack to walk, and forgets the last walk. Both are 0 when unknown. */
void unwinder_set_stack(struct unwinder *unwinder, uintptr_t low, uintptr_t high);

/* Walks from `registers`. Needs up to 80 KB of stack, with all signals blocked. */
void unwinder_walk(struct unwinder *unwinder, const struct unwind_registers *registers,
                   struct unwind_stack *stack);

/*
 * The same, from cached rules alone. Needs under 300 bytes of stack, and signals need not be
 * blocked. Returns false if unwinder_walk() is needed.
 */
bool unwinder_walk_cached(struct unwinder *unwinder, const struct unwind_registers *registers,
                          struct unwind_stack *stack);

/* The stack pointer of frames[index] of the last walk's stack, or 0 if it is not known. */
uintptr_t unwinder_frame_sp(const struct unwinder *unwinder, uint32_t index);

#endif
