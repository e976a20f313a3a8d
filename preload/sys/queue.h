/*
 * A lock-free queue of nonzero words, for any number of threads, or of processes that share its
 * memory. May be used anywhere. No caller waits for another: one that is preempted or killed in a
 * push only delays its own entry. So the order is first in, first out, but for such entries.
 */
#ifndef PROFINJ_SYS_QUEUE_H
#define PROFINJ_SYS_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A handle. `words` are QUEUE_WORDS(capacity) words that start as zeros. */
struct queue {
    _Atomic uint64_t *words;
    size_t capacity;
};

/* The head, the tail and the entries. */
#define QUEUE_WORDS(capacity) (2 + (capacity))

struct queue_front {
    _Atomic uint64_t *slot;
    uint64_t entry;
};

/* False if the queue is full. */
bool queue_push(struct queue queue, uint64_t entry);

/* Finds the oldest entry. False if there is none. */
bool queue_peek(struct queue queue, struct queue_front *front);

/* Removes that entry. False if another caller took it first. */
bool queue_pop(struct queue_front front);

/* An upper bound on the number of entries. */
size_t queue_length(struct queue queue);

#endif
