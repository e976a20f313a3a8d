/* Which system call a signal arrived after. Its result has replaced its number in rax. */
#include <string.h>

#include "preload/arch/arch.h"

enum {
    SYSCALL_BYTES = 2,
    MOV_TO_EAX = 0xb8,
    MOV_BYTES = 5,
    MAX_NUMBER = 1023,
};

/* C libraries load the number just before the call, with `mov $N, %eax` or `xor %eax, %eax`. */
static long number_before(const uint8_t *instruction)
{
    uint32_t number;
    memcpy(&number, instruction - sizeof(number), sizeof(number));
    if (instruction[-MOV_BYTES] == MOV_TO_EAX && number <= MAX_NUMBER)
        return number;
    return instruction[-2] == 0x31 && instruction[-1] == 0xc0 ? 0 : SYSCALL_UNKNOWN;
}

bool arch_finished_syscall(const ucontext_t *context, const struct code_window *code,
                           struct finished_syscall *call)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    const uint8_t *instruction = code->bytes + ARCH_CODE_BEFORE - SYSCALL_BYTES;
    *call = (struct finished_syscall){
        .number = number_before(instruction),
        .result = registers[REG_RAX],
        .arguments = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                      registers[REG_R10], registers[REG_R8], registers[REG_R9]},
    };
    return registers[REG_RCX] == registers[REG_RIP];
}
