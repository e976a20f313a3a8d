/* If a signal handler jumps out of profiler code, these hooks clear the `in_profiler` flag. */
#include <setjmp.h>

#include "preload/sys/next.h"
#include "preload/thread/altstack.h"
#include "preload/thread/thread.h"

/* Not _Noreturn, here and in the hooks: a compiler makes no tail call of such a function. */
typedef void jump_function(struct __jmp_buf_tag *target, int value);

static NOINLINE void jump_from_profiler(struct __jmp_buf_tag *target, int value,
                                        jump_function *next)
{
    struct thread *thread = thread_current;
    uintptr_t sp = arch_jmp_buf_sp(target);
    /* A jump to another stack may be a switch of coroutines, which comes back. */
    if (address_range_holds(thread->stack, thread->hook_sp) &&
        address_range_holds(thread->stack, sp) && sp > thread->hook_sp &&
        !altstack_holds(thread, sp))
        thread_abandon(thread);
    next(target, value);
}

static ALWAYS_INLINE void jump(struct __jmp_buf_tag *target, int value, jump_function *next)
{
    if (UNLIKELY(thread_current && thread_current->in_profiler))
        jump_from_profiler(target, value, next);
    else
        next(target, value);
}

EXPORT jump_function plain_jump __asm__("siglongjmp");
EXPORT void plain_jump(struct __jmp_buf_tag *target, int value)
{
    jump(target, value, NEXT(siglongjmp));
}

/* In libc too, the three are one function. */
EXPORT jump_function longjmp_alias __asm__("longjmp") __attribute__((alias("siglongjmp")));
EXPORT jump_function bsd_alias __asm__("_longjmp") __attribute__((alias("siglongjmp")));

/*
 * The form of all three under _FORTIFY_SOURCE. It aborts on a jump to a lower address, unless the
 * kernel says that the jump leaves an alternate stack, and the kernel does not know the program's.
 */
EXPORT jump_function __longjmp_chk;
EXPORT void __longjmp_chk(struct __jmp_buf_tag *target, int value)
{
    if (UNLIKELY(thread_current && altstack_holds(thread_current, arch_sp())))
        plain_jump(target, value);
    else
        jump(target, value, NEXT(__longjmp_chk));
}
