#include "preload/thread/signal_frame.h"

#include "preload/thread/altstack.h"

void frame_deliver(const struct delivery *delivery, const struct caller *caller)
{
    if (!arch_kernel_entered_handler(caller, delivery->context)) {
        void (*handler)(int, siginfo_t *, void *) = delivery->handler;
        handler(delivery->number, delivery->info, delivery->context);
        return;
    }
    uintptr_t floor;
    uintptr_t top = altstack_frame_top(delivery->context, delivery->wants_altstack, &floor);
    intptr_t shift = top ? arch_move_signal_frame(delivery->context, top, floor) : 0;
    arch_enter_handler(delivery->number, (siginfo_t *)((char *)delivery->info + shift),
                       (ucontext_t *)((char *)delivery->context + shift), delivery->handler,
                       delivery->sets_mask, delivery->mask, caller->pc);
}
