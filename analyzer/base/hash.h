/* uthash, which would otherwise exit without a word when memory runs out. Include only this. */
#ifndef PROFINJ_BASE_HASH_H
#define PROFINJ_BASE_HASH_H

#include "analyzer/base/alloc.h"

#define uthash_fatal(message) alloc_fail()
#include <uthash.h>

/* Empties a table whose handle is `hh`, and calls `destroy` on each item. */
#define HASH_DESTROY(head, destroy)                 \
    do {                                            \
        void *hash_next = (head);                   \
        HASH_CLEAR(hh, head);                       \
        while (hash_next) {                         \
            __typeof__(head) hash_item = hash_next; \
            hash_next = hash_item->hh.next;         \
            destroy(hash_item);                     \
        }                                           \
    } while (0)

#endif
