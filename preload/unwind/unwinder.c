#include "preload/unwind/unwinder.h"

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/loading/private_runtime.h"
#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/tables.h"

bool unwind_start(void)
{
    rule_search_start();
    bool has_tables = private_library_start(&tables_library);
    return private_library_start(&decoder_library) && has_tables;
}

const char *unwind_tables_failure(void)
{
    return tables_library.failure;
}

const char *unwind_analysis_failure(void)
{
    return decoder_library.failure;
}

void unwind_forget(uintptr_t start, uintptr_t end)
{
    rule_cache_forget(start, end);
}

void unwind_after_fork(void)
{
    private_runtime_after_fork();
}

size_t unwinder_size(uint32_t depth)
{
    return sizeof(struct unwinder) + (depth + 2) * sizeof(uintptr_t) +
           (depth + 1) * (sizeof(struct step) + sizeof(struct memo_frame)) +
           depth * MEMO_CHECKS_PER_FRAME * sizeof(struct memo_check);
}

struct unwinder *unwinder_init(void *memory, uint32_t depth)
{
    struct unwinder *unwinder = memory;
    *unwinder = (struct unwinder){.depth = depth};
    unwinder->steps = (struct step *)(unwinder->frames + depth + 2);
    unwinder->memo = (struct memo_frame *)(unwinder->steps + depth + 1);
    memo_clear(unwinder);
    return unwinder;
}

void unwinder_set_stack(struct unwinder *unwinder, uintptr_t low, uintptr_t high)
{
    unwinder->stack_low = low;
    unwinder->stack_high = high & -sizeof(uintptr_t);
    memo_clear(unwinder);
}
