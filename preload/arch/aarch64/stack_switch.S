/* The functions of arch.h that change the stack pointer. */

        .text
        .balign 4

/* arch_call_on_stack(argument, function, top) */
        .globl  arch_call_on_stack
        .hidden arch_call_on_stack
        .type   arch_call_on_stack, %function
arch_call_on_stack:
        .cfi_startproc
        stp     x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov     x29, sp
        .cfi_def_cfa_register x29
        mov     sp, x2
        blr     x1
        mov     sp, x29
        ldp     x29, x30, [sp], 16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   arch_call_on_stack, . - arch_call_on_stack

/*
 * aarch64_enter_handler(number, info, context, handler, sets_mask, mask, restorer, frame_record)
 * Enters a handler as the kernel would have, on the signal frame that starts with `info`.
 */
        .globl  aarch64_enter_handler
        .hidden aarch64_enter_handler
        .type   aarch64_enter_handler, %function
aarch64_enter_handler:
        .cfi_startproc
        mov     sp, x1
        mov     x29, x7
        mov     x30, x6
        mov     x16, x3         /* BTI lets a jump enter a function only through x16 or x17 */
        tbz     w4, 0, 1f
        mov     x9, x0
        mov     x10, x2
        str     x5, [sp, -16]!
        .cfi_def_cfa_offset 16
        mov     x8, 135         /* rt_sigprocmask */
        mov     x0, 2           /* SIG_SETMASK */
        mov     x1, sp
        mov     x2, 0
        mov     x3, 8
        svc     0
        add     sp, sp, 16
        .cfi_def_cfa_offset 0
        mov     x0, x9
        mov     x1, sp
        mov     x2, x10
1:      br      x16
        .cfi_endproc
        .size   aarch64_enter_handler, . - aarch64_enter_handler

        .section .note.GNU-stack, "", %progbits
