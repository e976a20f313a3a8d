#include "preload/thread/backtrace.h"

#include "preload/dump/modules.h"
#include "preload/thread/script_stack.h"

static uint32_t intern(struct thread *self, const struct thread *blocked,
                       struct unwind_stack *stack)
{
    if (script_stack_is_wanted())
        script_stack_merge(self, blocked, stack);
    return stacks_intern(&self->writer, &self->memo, stack);
}

uint32_t stack_of_blocked(struct thread *self, const struct thread *blocked,
                          const struct unwind_registers *registers, uint32_t *flags)
{
    struct unwind_stack stack;
    unwinder_walk(self->unwinder, registers, &stack);
    if (stack.recovered)
        *flags |= DUMP_SAMPLE_RECOVERED;
    return intern(self, blocked, &stack);
}

uint32_t stack_of_registers(struct thread *thread, const struct unwind_registers *registers,
                            uint32_t *flags)
{
    return stack_of_blocked(thread, NULL, registers, flags);
}

struct hook_walk {
    struct thread *thread;
    struct unwind_registers registers;
    struct unwind_stack stack;
    bool is_walked;
    uint32_t id;
};

static void finish_hook_walk(void *argument)
{
    struct hook_walk *walk = argument;
    struct unwind_stack *stack = &walk->stack;
    if (!walk->is_walked) {
        unwinder_walk(walk->thread->unwinder, &walk->registers, stack);
        while (stack->count > 1 && modules_is_own_code(stack->frames[stack->count - 1]))
            stack->count--;
        stack->unchanged = MIN(stack->unchanged, stack->count);
    }
    walk->id = intern(walk->thread, NULL, stack);
}

static ALWAYS_INLINE uint32_t walk_from_hook(struct thread *thread, const struct caller *caller,
                                             struct hook_walk *walk)
{
    walk->stack = (struct unwind_stack){0};
    arch_registers_of_caller(caller, &walk->registers);
    walk->is_walked = unwinder_walk_cached(thread->unwinder, &walk->registers, &walk->stack);
    if (LIKELY(walk->is_walked && !script_stack_is_wanted())) {
        stacks_find_known(&thread->memo, &walk->stack);
        if (LIKELY(thread->memo.count == walk->stack.count))
            return thread->memo.ids[walk->stack.count - 1];
    } else if (!walk->is_walked) {
        /* The caller's other registers are to be found only by unwinding the hook's own frames. */
        arch_registers_here(&walk->registers);
    }
    walk->thread = thread;
    thread_run(thread, finish_hook_walk, walk);
    return walk->id;
}

uint32_t stack_of_new_caller(struct thread *thread, const struct caller *caller)
{
    struct hook_walk walk;
    return walk_from_hook(thread, caller, &walk);
}

uint32_t stack_of_caller_with_hash(struct thread *thread, const struct caller *caller,
                                   uint64_t *hash)
{
    struct hook_walk walk;
    uint32_t id = walk_from_hook(thread, caller, &walk);
    *hash = 0;
    for (uint32_t i = 0; i < walk.stack.count; i++)
        *hash = hash_add(*hash, walk.stack.frames[i]);
    return id;
}
