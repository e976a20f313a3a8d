/* If a signal handler jumps out of profiler code, these hooks clear the `in_profiler` flag. */
#include <setjmp.h>

#include "preload/sys/next.h"
#include "preload/thread/altstack.h"
#include "preload/thread/thread.h"

static ALWAYS_INLINE void prepare_jump(const struct __jmp_buf_tag *target)
{
    struct thread *thread = thread_current;
    if (LIKELY(!thread || !thread->in_profiler))
        return;
    uintptr_t sp = arch_jmp_buf_sp(target);
    /* A jump to another stack may be a switch of coroutines, which comes back. */
    if (address_range_holds(thread->stack, thread->hook_sp) &&
        address_range_holds(thread->stack, sp) && sp > thread->hook_sp &&
        !altstack_holds(thread, sp))
        thread_abandon(thread);
}

EXPORT void siglongjmp(sigjmp_buf target, int value)
{
    prepare_jump(target);
    NEXT(siglongjmp)(target, value);
    __builtin_unreachable();
}

/* In libc too, the three are one function. */
EXPORT void longjmp(jmp_buf target, int value) __attribute__((alias("siglongjmp")));
EXPORT void _longjmp(jmp_buf target, int value) __attribute__((alias("siglongjmp")));

/*
 * The form of all three under _FORTIFY_SOURCE. It aborts on a jump to a lower address, unless the
 * kernel says that the jump leaves an alternate stack, and the kernel does not know the program's.
 */
EXPORT _Noreturn void __longjmp_chk(jmp_buf target, int value);
EXPORT void __longjmp_chk(jmp_buf target, int value)
{
    if (thread_current && altstack_holds(thread_current, arch_sp()))
        siglongjmp(target, value);
    prepare_jump(target);
    NEXT(__longjmp_chk)(target, value);
    __builtin_unreachable();
}
