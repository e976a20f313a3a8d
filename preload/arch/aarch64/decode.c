/* Decodes aarch64 instructions for the unwinder. Their fixed size makes a library unnecessary. */
#include <string.h>

#include "preload/arch/arch.h"
#include "preload/common/aarch64.h"

_Static_assert((int)AARCH64_NONE == (int)OPERAND_NONE, "register numbers pass unchanged");

bool arch_decoder_prepare(void *(*find)(const char *name))
{
    (void)find;
    return true;
}

static enum operation_kind classify_transfer(struct aarch64_transfer transfer,
                                             struct operation *operation)
{
    operation->target = transfer.target;
    switch (transfer.flow) {
    case AARCH64_CALL:
        return OPERATION_CALL;
    case AARCH64_BRANCH:
        return OPERATION_BRANCH;
    case AARCH64_JUMP:
        /* Under BTI only x16 and x17 can enter a function, so stubs and gcc always use those. */
        if (transfer.through == 16 || transfer.through == 17)
            return OPERATION_TAIL_CALL;
        return transfer.target ? OPERATION_JUMP : OPERATION_COMPUTED_JUMP;
    case AARCH64_RETURN:
        operation->value = transfer.through;
        return OPERATION_RETURN;
    case AARCH64_SYSTEM_CALL:
        operation->clobbers = REGISTER_BIT(0);
        return OPERATION_OTHER;
    default:
        return OPERATION_STOP;
    }
}

static enum operation_kind classify_access(const struct aarch64_access *access,
                                           struct operation *operation)
{
    if (access->base == AARCH64_NONE || access->index != AARCH64_NONE ||
        access->writeback_register != AARCH64_NONE)
        return OPERATION_OTHER;
    operation->base = access->base;
    operation->writeback = access->writeback;
    operation->clobbers &= access->writeback ? ~REGISTER_BIT(access->base) : ~(register_set)0;
    if (!access->is_plain || access->size != sizeof(uint64_t))
        return OPERATION_OTHER;
    operation->clobbers = 0;
    operation->offset = access->offset;
    operation->value = access->values[0];
    operation->second = access->values[1];
    return access->is_load ? OPERATION_LOAD : OPERATION_STORE;
}

/* Only 64-bit instructions can move a pointer, and none that sets the flags is used to. */
static enum operation_kind classify_arithmetic(uint32_t word, struct operation *operation)
{
    int64_t sign = aarch64_bits(word, 30, 1) ? -1 : 1;
    if (aarch64_matches(word, 0xbf800000, 0x91000000)) { /* add, sub, and mov with sp */
        operation->base = aarch64_register_or_sp(word, 5);
        operation->offset = sign * (aarch64_bits(word, 10, 12) << 12 * aarch64_bits(word, 22, 1));
        return OPERATION_ADD;
    }
    if (aarch64_matches(word, 0xbfe0fc00, 0x8b206000)) { /* add, sub of a register, with sp */
        operation->base = aarch64_register_or_sp(word, 5);
        operation->second = aarch64_register(word, 16);
        operation->offset = sign;
        return OPERATION_ADD_REGISTER;
    }
    if (aarch64_matches(word, 0xffe0ffe0, 0xaa0003e0)) { /* mov */
        operation->base = aarch64_register(word, 16);
        return OPERATION_ADD;
    }
    if (aarch64_matches(word, 0xffe00000, 0xd2800000)) { /* mov of 16 bits, as for a large frame */
        operation->offset = aarch64_bits(word, 5, 16);
        return OPERATION_ADD;
    }
    return OPERATION_OTHER;
}

static enum operation_kind classify(uint32_t word, uintptr_t address, struct operation *operation)
{
    struct aarch64_transfer transfer = aarch64_decode_transfer(word, address);
    if (transfer.flow != AARCH64_FALLS_THROUGH)
        return classify_transfer(transfer, operation);
    if (word == AARCH64_NOP || word == AARCH64_BTI_C)
        return word == AARCH64_NOP ? OPERATION_PADDING : OPERATION_LANDING;

    struct aarch64_access access;
    operation->clobbers = aarch64_written_registers(word);
    if (aarch64_decode_access(word, &access))
        return classify_access(&access, operation);
    enum operation_kind kind =
        operation->clobbers ? classify_arithmetic(word, operation) : OPERATION_OTHER;
    if (kind != OPERATION_OTHER) {
        operation->value = aarch64_register_or_sp(word, 0);
        operation->clobbers = 0;
    }
    return kind;
}

/* Data processing with an immediate, with registers or with SIMD, and branches. */
static bool is_register_only(uint32_t word)
{
    return (word & 0x1c000000) == 0x10000000 || (word & 0x0a000000) == 0x0a000000 ||
           aarch64_decode_transfer(word, 0).flow != AARCH64_FALLS_THROUGH;
}

bool arch_decode(const uint8_t *bytes, size_t size, uintptr_t address, struct operation *operation)
{
    uint32_t word;
    if (size < sizeof(word) || address % sizeof(word))
        return false;
    memcpy(&word, bytes, sizeof(word));
    operation->next = address + sizeof(word);
    operation->is_register_only = is_register_only(word);
    operation->kind = classify(word, address, operation);
    return true;
}
