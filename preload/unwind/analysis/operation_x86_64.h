/*
 * Instructions, decoded by Zydis and reduced to what they do to the general registers, the stack
 * and the flow of control. operations_start() is for start-up; the rest needs all signals blocked.
 */
#ifndef PROFINJ_UNWIND_OPERATION_X86_64_H
#define PROFINJ_UNWIND_OPERATION_X86_64_H

#include "preload/unwind/reader.h"
#include "preload/unwind/registers_x86_64.h"

enum operation_kind {
    OPERATION_OTHER, /* only changes the registers in `clobbers` */
    OPERATION_ADD,   /* value = base + offset, which includes moves */
    OPERATION_LOAD,  /* value = [base + offset] */
    OPERATION_STORE, /* [base + offset] = value */
    OPERATION_SWAP,  /* value and base */
    OPERATION_PUSH,
    OPERATION_POP,
    OPERATION_LEAVE,
    OPERATION_PADDING,
    OPERATION_LANDING, /* endbr64 */
    OPERATION_CALL,
    OPERATION_JUMP,
    OPERATION_BRANCH,
    OPERATION_COMPUTED_JUMP,
    OPERATION_TAIL_CALL, /* a jump through a global pointer */
    OPERATION_RETURN,
    OPERATION_STOP, /* traps, or cannot be read */
};

enum {
    OPERAND_NONE = UNWIND_PC
};

struct operation {
    enum operation_kind kind;
    uint8_t value, base; /* general registers, or OPERAND_NONE */
    uint16_t clobbers;
    int64_t offset;
    uintptr_t target; /* 0 unless it is in the instruction */
    uintptr_t next;
};

bool operations_start(void);

/* Whether the decoder can be used now; required before operation_decode(). */
bool operations_ready(void);

/* Why the decoder has failed, or NULL. */
const char *operations_failure(void);

void operation_decode(struct reader *reader, uintptr_t address, struct operation *operation);

#endif
