/*
 * Chooses the stack for faults that getrusage counted and no perf event saw. A witness is a tick
 * that came while the count moved, and fell in code that can take faults. Ticks hit such code in
 * proportion to its time, so each witness gets the faults since the one before. Faults with no
 * witness near them get no stack. Runs in the signal handler.
 */
#ifndef PROFINJ_SOURCES_FAULTS_WITNESS_H
#define PROFINJ_SOURCES_FAULTS_WITNESS_H

#include "preload/thread/source.h"

struct witness {
    uint32_t stack;   /* 0 if there is none */
    uint64_t context; /* the writer's, at the tick */
};

/* Starts as all zero. */
struct witnesses {
    struct witness last; /* forgotten when the count has stopped moving */
    struct witness weak; /* since the faults began to wait; see EVIDENCE_WEAK_CALL */
    uint64_t ticks;      /* of the thread */
    uint32_t waited_ticks;
    uint32_t quiet_ticks; /* since the count moved */
    uint32_t last_age;    /* in ticks */
};

enum witness_outcome {
    WITNESS_AWAITED, /* the faults wait */
    WITNESS_FOUND,   /* this tick is one, and is now `last` */
    WITNESS_MISSED,  /* they have waited long enough: charge them to witnesses_guess() */
};

/* Call it at each tick while faults wait, after witnesses_age(). */
enum witness_outcome witnesses_examine(struct witnesses *witnesses, struct thread *thread,
                                       struct interrupt *tick, bool only_in_calls);

/* Call it at each tick. */
void witnesses_age(struct witnesses *witnesses, bool has_count_moved);

/* For faults that no witness followed: an earlier one of this thread, or of a similar thread. */
struct witness witnesses_guess(struct witnesses *witnesses, const struct thread *thread);

/* Lets similar threads use a stack that a perf event saw, until one of them has a witness. */
void witnesses_offer(const struct thread *thread, uint32_t stack);

/* A process image begins. */
void witnesses_start(void);

#endif
