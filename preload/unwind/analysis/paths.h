/* The paths through the code that an analysis has still to follow. May be used anywhere. */
#ifndef PROFINJ_UNWIND_ANALYSIS_PATHS_H
#define PROFINJ_UNWIND_ANALYSIS_PATHS_H

#include "preload/unwind/analysis/emulation.h"

enum {
    MAX_PENDING = 128,
    VISITED_BITS = 10,
};

/* What a path assumes, from the safest on. Paths with the lowest value are followed first. */
enum assumption {
    ASSUMES_CALL_RETURNS = 1 << 0, /* a call returns */
    ASSUMES_MISALIGNED = 1 << 1,   /* a call was made against the ABI, as by assembly code or Go */
    ASSUMES_SWITCH = 1 << 2,       /* a computed jump may go to the next instruction */
    ASSUMES_TAIL_CALL = 1 << 3,    /* a computed jump is a tail call; the path ends there */
};

struct path {
    struct emulated_state state;
    struct symbolic call_sp; /* at the last call */
    uintptr_t pc;
    uint8_t assumptions;
    uint16_t calls;
    bool after_call;
    bool may_have_left; /* what came after the last call looks like the start of a function */
    bool has_popped;    /* the last change of sp was upward */
};

struct paths {
    uintptr_t start;
    uint32_t pending_count, visited_count;
    uint32_t visited[1 << VISITED_BITS];
    struct path pending[MAX_PENDING];
};

void paths_init(struct paths *paths, uintptr_t start);

/* Whether no path has been at this jump or call before. */
bool paths_visit(struct paths *paths, uintptr_t pc);

/* When the queue is full, the oldest of the paths with the riskiest assumptions is dropped. */
void paths_defer(struct paths *paths, const struct path *path);

/* Takes the newest of the paths with the safest assumptions. The queue must not be empty. */
void paths_resume(struct paths *paths, struct path *path);

#endif
