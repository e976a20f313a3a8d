#include "preload/sys/work_stack.h"

#include <errno.h>

#include "preload/arch/arch.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/usage.h"

THREAD_LOCAL struct work_stack *work_stack_current;

void work_stack_run(struct work_stack *stack, void (*function)(void *), void *argument)
{
    if (stack && stack->is_in_use) {
        function(argument);
        return;
    }
    uint64_t mask = signal_mask_block_all();
    if (stack)
        work_stack_run_blocked(stack, function, argument);
    else
        function(argument);
    signal_mask_restore(mask);
}

void work_stack_run_blocked(struct work_stack *stack, void (*function)(void *), void *argument)
{
    int saved_errno = errno;
    bool counts_faults = stack->counts_faults && usage_begin_own();
    stack->is_in_use = true;
    arch_call_on_stack(argument, function, stack->top);
    stack->is_in_use = false;
    if (counts_faults)
        usage_end_own();
    errno = saved_errno;
}
