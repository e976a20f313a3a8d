/*
 * From low addresses to high, the kernel's signal frame holds the siginfo, the context, any state
 * that does not fit in the context, as wide SVE vectors do not, and a frame record. The only
 * pointer into it is the one to that extra state.
 */
#include <string.h>

#include "preload/arch/arch.h"

enum {
    RECORD_BYTES = 16
};

_Noreturn void aarch64_enter_handler(int number, siginfo_t *info, ucontext_t *context,
                                     void *handler, bool sets_mask, uint64_t mask,
                                     uintptr_t restorer, const char *frame_record);

static struct extra_context *find_extra(ucontext_t *context)
{
    unsigned char *next = context->uc_mcontext.__reserved;
    const unsigned char *end = next + sizeof(context->uc_mcontext.__reserved);
    while (next + sizeof(struct extra_context) <= end) {
        struct _aarch64_ctx *head = (struct _aarch64_ctx *)next;
        if (head->magic == EXTRA_MAGIC)
            return (struct extra_context *)head;
        if (!head->size)
            break;
        next += head->size;
    }
    return NULL;
}

static char *frame_record_of(ucontext_t *context)
{
    const struct extra_context *extra = find_extra(context);
    uintptr_t end = (uintptr_t)(context + 1);
    return (char *)(extra ? MAX(end, (uintptr_t)extra->datap + extra->size) : end);
}

intptr_t arch_move_signal_frame(ucontext_t *context, uintptr_t top, uintptr_t floor)
{
    char *start = (char *)context - ARCH_SIGNAL_CONTEXT_OFFSET;
    char *end = frame_record_of(context) + RECORD_BYTES;
    intptr_t shift = (intptr_t)((top & -(uintptr_t)ARCH_STACK_ALIGNMENT) - (uintptr_t)end);
    /* The kernel would have killed a program whose stack is too small for this frame. */
    if ((uintptr_t)start + shift < floor)
        return 0;
    memmove(start + shift, start, end - start);
    struct extra_context *extra = find_extra((ucontext_t *)((char *)context + shift));
    if (extra)
        extra->datap += shift;
    return shift;
}

void arch_enter_handler(int number, siginfo_t *info, ucontext_t *context, void *handler,
                        bool sets_mask, uint64_t mask, uintptr_t restorer)
{
    aarch64_enter_handler(number, info, context, handler, sets_mask, mask, restorer,
                          frame_record_of(context));
}
