#include "preload/thread/altstack.h"

#include <errno.h>

#include "preload/sys/signal_set.h"

/* The kernel's SS_AUTODISARM, which glibc's headers lack. */
#define FLAG_AUTODISARM (1U << 31)

static bool holds(const stack_t *stack, uintptr_t sp)
{
    return sp > (uintptr_t)stack->ss_sp && sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

bool altstack_holds(const struct thread *thread, uintptr_t sp)
{
    return holds(&thread->signals.program_stack, sp);
}

static stack_t own_stack(const struct thread *thread)
{
    struct address_range range = thread->signals.own_stack;
    return (stack_t){.ss_sp = (void *)range.start, .ss_size = range.end - range.start};
}

void altstack_begin(struct thread *thread)
{
    stack_t own = own_stack(thread);
    stack_t old = {0};
    if (thread->signals.has_own_stack || SYSCALL(SYS_sigaltstack, &own, &old) < 0)
        return;
    thread->signals.has_own_stack = true;
    thread->signals.program_stack = old.ss_flags & SS_DISABLE ? (stack_t){0} : old;
}

void altstack_end(struct thread *thread)
{
    stack_t real = {0};
    stack_t stack = thread->signals.program_stack;
    if (!stack.ss_size)
        stack.ss_flags = SS_DISABLE;
    if (thread->signals.has_own_stack && SYSCALL(SYS_sigaltstack, NULL, &real) == 0 &&
        real.ss_sp == own_stack(thread).ss_sp)
        SYSCALL(SYS_sigaltstack, &stack, NULL);
    thread->signals.has_own_stack = false;
}

static int set_program_stack(stack_t *kept, stack_t wanted)
{
    unsigned mode = wanted.ss_flags & ~FLAG_AUTODISARM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
        return EINVAL;
    if (mode != SS_DISABLE && wanted.ss_size < ARCH_MIN_SIGNAL_STACK)
        return ENOMEM;
    wanted.ss_flags = (int)(wanted.ss_flags & FLAG_AUTODISARM);
    uint64_t mask = signal_mask_block_all();
    if (!process_shares_memory())
        *kept = mode == SS_DISABLE ? (stack_t){0} : wanted;
    signal_mask_restore(mask);
    return 0;
}

int altstack_change(const stack_t *stack, stack_t *old)
{
    struct thread *thread = thread_current;
    if (!thread || !thread->signals.has_own_stack)
        return (int)-SYSCALL(SYS_sigaltstack, stack, old);

    stack_t seen = thread->signals.program_stack;
    bool is_in_use = holds(&seen, (uintptr_t)__builtin_frame_address(0));
    if (is_in_use && seen.ss_flags & FLAG_AUTODISARM) {
        seen = (stack_t){0};
        is_in_use = false;
    }
    seen.ss_flags |= !seen.ss_size ? SS_DISABLE : is_in_use ? SS_ONSTACK : 0;
    int error = 0;
    if (stack)
        error = is_in_use ? EPERM : set_program_stack(&thread->signals.program_stack, *stack);
    if (!error && old)
        *old = seen;
    return error;
}

uintptr_t altstack_frame_top(const ucontext_t *context, bool wants_altstack, uintptr_t *floor)
{
    const struct thread *thread = thread_current;
    uintptr_t sp = arch_context_sp(context);
    /* The stack that the kernel used: the library's, or one that a raw system call set. */
    const stack_t *used = &context->uc_stack;
    *floor = 0;
    if (!holds(used, (uintptr_t)context))
        return 0;
    bool is_own = thread && used->ss_sp == own_stack(thread).ss_sp;
    const stack_t *program = is_own ? &thread->signals.program_stack : used;
    if (holds(used, sp))
        return 0;
    if (holds(program, sp))
        *floor = (uintptr_t)program->ss_sp;
    if (*floor || !wants_altstack)
        return sp - ARCH_RED_ZONE;
    /* With no known stack the frame stays: Go asks the kernel, and then uses the library's. */
    if (!is_own || !program->ss_size)
        return 0;
    *floor = (uintptr_t)program->ss_sp;
    return *floor + program->ss_size;
}
