# Functions with no type, size or unwind table. `helper` is local, like the labels.
    .text
    .globl main
main:
    push %rbp
    call count
    call helper
    xor %eax, %eax
    pop %rbp
    ret
    .globl count
count:
    mov $200000000, %ecx
count_loop:
    dec %rcx
    jnz count_loop
    ret
helper:
    mov $200000000, %ecx
helper.again:
    dec %rcx
    jnz helper.again
    ret
    .section .note.GNU-stack, "", @progbits
