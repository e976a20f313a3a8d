#include "preload/sys/queue.h"

enum {
    HEAD,
    TAIL,
    FIRST_ENTRY,
};

static _Atomic uint64_t *slot_at(struct queue queue, uint64_t position)
{
    return &queue.words[FIRST_ENTRY + position % queue.capacity];
}

size_t queue_length(struct queue queue)
{
    uint64_t head = queue.words[HEAD];
    return queue.words[TAIL] - head;
}

bool queue_push(struct queue queue, uint64_t entry)
{
    while (queue_length(queue) < queue.capacity) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(slot_at(queue, queue.words[TAIL]++), &empty, entry))
            return true;
    }
    return false;
}

bool queue_peek(struct queue queue, struct queue_front *front)
{
    for (size_t step = 0; step <= queue.capacity; step++) {
        uint64_t head = queue.words[HEAD];
        if (head >= queue.words[TAIL])
            return false;
        front->slot = slot_at(queue, head);
        front->entry = *front->slot;
        if (front->entry)
            return true;
        atomic_compare_exchange_strong(&queue.words[HEAD], &head, head + 1);
    }
    return false;
}

bool queue_pop(struct queue_front front)
{
    return atomic_compare_exchange_strong(front.slot, &front.entry, 0);
}
