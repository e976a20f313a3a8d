/*
 * Instructions, decoded by Zydis and reduced to what they do to the general registers, the stack
 * and the flow of control. decoder_start() is for start-up; the rest needs all signals blocked.
 */
#ifndef PROFINJ_UNWIND_ANALYSIS_DECODER_H
#define PROFINJ_UNWIND_ANALYSIS_DECODER_H

#include "preload/arch/x86_64/registers.h"
#include "preload/sys/memory_reader.h"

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

bool decoder_start(void);

/* Whether the decoder can be used now; required before decoder_decode(). */
bool decoder_ready(void);

/* Why the decoder has failed, or NULL. */
const char *decoder_failure(void);

void decoder_decode(struct memory_reader *reader, uintptr_t address, struct operation *operation);

#endif
