/* The functions of arch.h that change the stack pointer. */

        .text

/* arch_call_on_stack(argument, function, top) */
        .globl  arch_call_on_stack
        .hidden arch_call_on_stack
        .type   arch_call_on_stack, @function
arch_call_on_stack:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %rdx, %rsp
        call    *%rsi
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   arch_call_on_stack, . - arch_call_on_stack

/*
 * arch_enter_handler(number, info, context, handler, sets_mask, mask, restorer)
 * Enters a handler as the kernel would have, on the signal frame that holds `context`. That frame
 * has the restorer's address already.
 */
        .globl  arch_enter_handler
        .hidden arch_enter_handler
        .type   arch_enter_handler, @function
arch_enter_handler:
        .cfi_startproc
        lea     -8(%rdx), %rsp
        test    %r8b, %r8b
        jz      1f
        /* The red zone is safe from the signals that this call lets in. */
        mov     %r9, -8(%rsp)
        mov     %rdi, -16(%rsp)
        mov     %rsi, %r8
        mov     %rcx, %r9
        mov     $14, %eax       /* rt_sigprocmask */
        mov     $2, %edi        /* SIG_SETMASK */
        lea     -8(%rsp), %rsi
        xor     %edx, %edx
        mov     $8, %r10d
        syscall
        mov     -16(%rsp), %rdi
        mov     %r8, %rsi
        lea     8(%rsp), %rdx
        mov     %r9, %rcx
1:      xor     %eax, %eax
        jmp     *%rcx
        .cfi_endproc
        .size   arch_enter_handler, . - arch_enter_handler

        .section .note.GNU-stack, "", @progbits
