/*
 * The kernel's frame is, upwards: the return address, the context, the siginfo, and the vector
 * state, aligned to 64 bytes. The only pointer into it is the context's to that state.
 */
#include "preload/thread/signal_frame.h"

#include <string.h>

#include "preload/thread/altstack.h"

enum {
    STATE_ALIGNMENT = 64,
    LEGACY_STATE_BYTES = 512,
    /* Of the struct _fpx_sw_bytes in the legacy state, which gives the whole state's size. */
    SOFTWARE_BYTES_OFFSET = 464,
};

_Noreturn void arch_enter_handler(int number, siginfo_t *info, ucontext_t *context, void *handler,
                                  bool sets_mask, uint64_t mask);

static size_t state_size(const char *state)
{
    const struct _fpx_sw_bytes *software = (const void *)(state + SOFTWARE_BYTES_OFFSET);
    return software->magic1 == FP_XSTATE_MAGIC1 ? software->extended_size : LEGACY_STATE_BYTES;
}

/* Returns how far the frame has moved. */
static intptr_t move_frame(const struct delivery *delivery)
{
    uintptr_t floor;
    uintptr_t top = altstack_frame_top(delivery->context, delivery->wants_altstack, &floor);
    char *start = (char *)delivery->context - sizeof(void *);
    char *state = (char *)delivery->context->uc_mcontext.fpregs;
    if (!top || state < start)
        return 0;
    size_t size = state_size(state);
    intptr_t shift = (intptr_t)(((top - size) & -(uintptr_t)STATE_ALIGNMENT) - (uintptr_t)state);
    /* The kernel would have killed a program whose stack is too small for this frame. */
    if ((uintptr_t)start + shift < floor)
        return 0;
    memmove(start + shift, start, state + size - start);
    ucontext_t *moved = (ucontext_t *)((char *)delivery->context + shift);
    moved->uc_mcontext.fpregs = (fpregset_t)(state + shift);
    return shift;
}

void frame_deliver(const struct delivery *delivery, const void *frame_address)
{
    const char *above_return_address = (const char *)frame_address + 2 * sizeof(void *);
    if (above_return_address != (const char *)delivery->context) {
        void (*handler)(int, siginfo_t *, void *) = delivery->handler;
        handler(delivery->number, delivery->info, delivery->context);
        return;
    }
    intptr_t shift = move_frame(delivery);
    arch_enter_handler(delivery->number, (siginfo_t *)((char *)delivery->info + shift),
                       (ucontext_t *)((char *)delivery->context + shift), delivery->handler,
                       delivery->sets_mask, delivery->mask);
}
