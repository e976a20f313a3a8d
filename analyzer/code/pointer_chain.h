/* Whether the address of an access was itself loaded from memory, and where the chain leads. */
#ifndef PROFINJ_CODE_POINTER_CHAIN_H
#define PROFINJ_CODE_POINTER_CHAIN_H

#include "analyzer/code/eval_context.h"

struct pointer_chain {
    /* The address comes from an earlier run of the same load: a list, a tree, a hash chain. */
    bool is_linked;
    uint64_t node; /* an address in the node that was accessed, or in the next */
    uint64_t hop;  /* if linked: bytes from this node to the next; 0 if unknown */
    uint64_t slot; /* if not: the address that the pointer was loaded from */
};

bool pointer_chain_find(struct eval_context *eval, struct eval_ref access,
                        struct pointer_chain *chain);

#endif
