/*
 * Unwinds a stack and returns its id in the dump, or 0 if there is none. The caller has `thread`
 * from thread_enter().
 */
#ifndef PROFINJ_THREAD_BACKTRACE_H
#define PROFINJ_THREAD_BACKTRACE_H

#include "preload/thread/script_stack.h"
#include "preload/unwind/unwinder.h"

/* The slow path of stack_of_caller(). */
uint32_t stack_of_new_caller(struct thread *thread, const struct caller *caller);

/* The stack of a hook's caller. Runs on the program's stack, and needs little of it. */
static ALWAYS_INLINE uint32_t stack_of_caller(struct thread *thread, const struct caller *caller)
{
    uint32_t count =
        script_stack_is_wanted() ? 0 : unwinder_unchanged_count(thread->unwinder, caller);
    return count && stack_memo_covers(&thread->memo, count) ? thread->memo.ids[count - 1]
                                                            : stack_of_new_caller(thread, caller);
}

/* The same, with a hash of the frames: one stack may get several ids, but has one hash. */
uint32_t stack_of_caller_with_hash(struct thread *thread, const struct caller *caller,
                                   uint64_t *hash);

/* On the thread's work stack. May add DUMP_SAMPLE_RECOVERED to `flags`. */
uint32_t stack_of_registers(struct thread *thread, const struct unwind_registers *registers,
                            uint32_t *flags);

/* The same for another thread, which is `blocked` in the kernel. */
uint32_t stack_of_blocked(struct thread *self, const struct thread *blocked,
                          const struct unwind_registers *registers, uint32_t *flags);

#endif
