/*
 * From low addresses to high, the kernel's signal frame holds the return address, the context, the
 * siginfo, and the vector state. The only pointer into it is the context's pointer to that state.
 */
#include <string.h>

#include "preload/arch/arch.h"

enum {
    STATE_ALIGNMENT = 64,
    LEGACY_STATE_BYTES = 512,
    /* Of the struct _fpx_sw_bytes in the legacy state, which gives the whole state's size. */
    SOFTWARE_BYTES_OFFSET = 464,
};

static size_t state_size(const char *state)
{
    const struct _fpx_sw_bytes *software = (const void *)(state + SOFTWARE_BYTES_OFFSET);
    return software->magic1 == FP_XSTATE_MAGIC1 ? software->extended_size : LEGACY_STATE_BYTES;
}

intptr_t arch_move_signal_frame(ucontext_t *context, uintptr_t top, uintptr_t floor)
{
    char *start = (char *)context - sizeof(void *);
    char *state = (char *)context->uc_mcontext.fpregs;
    if (state < start)
        return 0;
    size_t size = state_size(state);
    intptr_t shift = (intptr_t)(((top - size) & -(uintptr_t)STATE_ALIGNMENT) - (uintptr_t)state);
    /* The kernel would have killed a program whose stack is too small for this frame. */
    if ((uintptr_t)start + shift < floor)
        return 0;
    memmove(start + shift, start, state + size - start);
    ucontext_t *moved = (ucontext_t *)((char *)context + shift);
    moved->uc_mcontext.fpregs = (fpregset_t)(state + shift);
    return shift;
}
