/* The functions of profinj.h that pause recording, and that report the blocks of a pool. */
#include "preload/sources/heap/heap.h"
#include "preload/thread/window.h"

EXPORT void profinj_pause(void);
EXPORT void profinj_resume(void);
EXPORT void profinj_alloc(void *block, size_t size);
EXPORT void profinj_free(void *block);

void profinj_pause(void)
{
    window_set_paused(true);
}

void profinj_resume(void)
{
    window_set_paused(false);
}

static void *as_pool_block(void *block)
{
    return (void *)((uintptr_t)block | DUMP_POOL_BLOCK);
}

void profinj_alloc(void *block, size_t size)
{
    if (block && heap_is_due(size)) {
        heap_uncount(size);
        if (process_is_recording() && !(dump_header->flags & DUMP_HAS_POOLS))
            dump_header->flags |= DUMP_HAS_POOLS;
        heap_allocated(as_pool_block(block), size, &THIS_CALLER(), DUMP_ALLOC);
    }
}

void profinj_free(void *block)
{
    if (block && sampled_blocks_may_hold(as_pool_block(block)))
        heap_freeing(as_pool_block(block));
}
