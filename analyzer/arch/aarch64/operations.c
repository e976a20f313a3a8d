/*
 * Reduces aarch64 instructions to operations. One that shifts an operand, accesses a pair or
 * updates its base takes several, called steps.
 */
#include "analyzer/arch/aarch64/aarch64.h"
#include "analyzer/base/alloc.h"

enum {
    FLAGS = AARCH64_REGISTER_COUNT, /* arch_flags() */
    SCRATCH,                        /* arch_scratch() */
    CALLER_SAVED_MASK = 0x4007ffff, /* x0 to x18, and x30 */
    EXTEND_WORD = 2,                /* the low bits of uxtw and sxtw; above is no extension */
};

struct steps {
    uint32_t word;
    uint64_t address;
    struct operation *operations;
    size_t count;
};

static const struct operand unknown;

static struct operand constant(int64_t value)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .constant = value};
}

static struct operand storage(uint8_t number)
{
    return (struct operand){.kind = OPERAND_STORAGE, .storage = number};
}

static struct operand register_or_zero(uint8_t number)
{
    return number == AARCH64_NONE ? constant(0) : storage(number);
}

static uint32_t bits(const struct steps *steps, unsigned lowest, unsigned count)
{
    return aarch64_bits(steps->word, lowest, count);
}

static struct operand field(const struct steps *steps, unsigned lowest)
{
    return register_or_zero(aarch64_register(steps->word, lowest));
}

static struct operand field_or_sp(const struct steps *steps, unsigned lowest)
{
    return storage(aarch64_register_or_sp(steps->word, lowest));
}

static bool is_narrow(const struct steps *steps)
{
    return !bits(steps, 31, 1);
}

/* A result that is a constant, as the zero register is, is discarded. */
static struct operation *add_step(struct steps *steps, enum opcode opcode, struct operand result,
                                  struct operand a, struct operand b)
{
    bool is_first = steps->count == 0;
    struct operation *operation = &steps->operations[steps->count++];
    *operation = (struct operation){
        .clobbers = result.kind == OPERAND_STORAGE ? STORAGE_BIT(result.storage) : 0,
        .address = steps->address + (is_first ? 0 : AARCH64_INSTRUCTION_BYTES),
        .length = is_first ? AARCH64_INSTRUCTION_BYTES : 0,
        .opcode = opcode,
        .result = result.kind == OPERAND_CONSTANT ? unknown : result,
        .a = a,
        .b = b,
    };
    return operation;
}

/* A step of the instruction's own width. */
static struct operation *compute(struct steps *steps, enum opcode opcode, struct operand result,
                                 struct operand a, struct operand b)
{
    struct operation *operation = add_step(steps, opcode, result, a, b);
    operation->is_narrow = is_narrow(steps);
    return operation;
}

static void set_flags(struct operation *operation, bool sets_flags)
{
    operation->sets_flags = sets_flags;
    operation->clobbers |= sets_flags ? STORAGE_BIT(FLAGS) : 0;
}

static struct operand power_of_two(unsigned exponent)
{
    return constant((int64_t)(UINT64_C(1) << exponent));
}

/* These three put an intermediate result in the scratch location, if need be. */

static struct operand shifted_left(struct steps *steps, struct operand value, unsigned amount)
{
    if (!amount)
        return value;
    return compute(steps, OP_MULTIPLY, storage(SCRATCH), value, power_of_two(amount))->result;
}

static struct operand narrowed(struct steps *steps, struct operand value)
{
    add_step(steps, OP_MOVE, storage(SCRATCH), value, unknown)->is_narrow = true;
    return storage(SCRATCH);
}

static struct operand shifted_register(struct steps *steps)
{
    if (bits(steps, 22, 2) && bits(steps, 10, 6)) /* to the right */
        return compute(steps, OP_OTHER, storage(SCRATCH), field(steps, 16), constant(0))->result;
    return shifted_left(steps, field(steps, 16), bits(steps, 10, 6));
}

static void add_or_subtract(struct steps *steps, bool allows_sp, struct operand amount)
{
    bool sets_flags = bits(steps, 29, 1);
    struct operand result = allows_sp && !sets_flags ? field_or_sp(steps, 0) : field(steps, 0);
    struct operand first = allows_sp ? field_or_sp(steps, 5) : field(steps, 5);
    bool is_move = amount.kind == OPERAND_CONSTANT && amount.constant == 0;
    enum opcode opcode = is_move ? OP_MOVE : bits(steps, 30, 1) ? OP_SUBTRACT : OP_ADD;
    set_flags(compute(steps, opcode, result, first, amount), sets_flags);
}

static void decode_add_immediate(struct steps *steps)
{
    add_or_subtract(steps, true, constant(bits(steps, 10, 12) << 12 * bits(steps, 22, 1)));
}

static void decode_add_shifted(struct steps *steps)
{
    add_or_subtract(steps, false, shifted_register(steps));
}

static void decode_add_extended(struct steps *steps)
{
    struct operand value = field(steps, 16);
    unsigned size = bits(steps, 13, 2);
    if (size == EXTEND_WORD)
        value = narrowed(steps, value);
    else if (size < EXTEND_WORD)
        value = add_step(steps, OP_MASK, storage(SCRATCH), value, constant(size ? 0xffff : 0xff))
                    ->result;
    add_or_subtract(steps, true, shifted_left(steps, value, bits(steps, 10, 3)));
}

/* A run of ones, rotated within an element of 2 to 64 bits that repeats. */
static struct operand logical_immediate(const struct steps *steps)
{
    uint32_t sizes = bits(steps, 22, 1) << 6 | (~bits(steps, 10, 6) & 0x3f);
    unsigned size = 1U << (31 - __builtin_clz(sizes | 1));
    unsigned ones = bits(steps, 10, 6) % size + 1, rotation = bits(steps, 16, 6) % size;
    uint64_t value = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        value |= (uint64_t)((bit + rotation) % size < ones) << bit;
    return constant(is_narrow(steps) ? (int32_t)value : (int64_t)value);
}

static void decode_logical(struct steps *steps, struct operand result, struct operand second)
{
    enum {
        AND,
        OR,
        EXCLUSIVE_OR,
        AND_WITH_FLAGS
    };
    unsigned kind = bits(steps, 29, 2);
    struct operand first = field(steps, 5);
    if (kind == AND || kind == AND_WITH_FLAGS)
        set_flags(compute(steps, OP_MASK, result, first, second), kind == AND_WITH_FLAGS);
    else if (first.kind == OPERAND_CONSTANT)
        compute(steps, OP_MOVE, result, second, unknown);
    else if (kind == OR && second.kind == OPERAND_CONSTANT && second.constant > 0)
        compute(steps, OP_ADD, result, first, second); /* to a number whose low bits are zero */
    else
        compute(steps, OP_OTHER, result, unknown, unknown);
}

static void decode_logical_immediate(struct steps *steps)
{
    decode_logical(steps, bits(steps, 29, 2) == 3 ? field(steps, 0) : field_or_sp(steps, 0),
                   logical_immediate(steps));
}

static void decode_logical_shifted(struct steps *steps)
{
    struct operand second = shifted_register(steps);
    if (bits(steps, 21, 1)) /* inverted */
        second = compute(steps, OP_SUBTRACT, storage(SCRATCH), constant(-1), second)->result;
    decode_logical(steps, field(steps, 0), second);
}

static void decode_move_wide(struct steps *steps)
{
    unsigned shift = 16 * bits(steps, 21, 2), kind = bits(steps, 29, 2);
    uint64_t value = (uint64_t)bits(steps, 5, 16) << shift;
    struct operand result = field(steps, 0);
    if (kind == 3) { /* movk */
        compute(steps, OP_MASK, result, result, constant((int64_t) ~(UINT64_C(0xffff) << shift)));
        compute(steps, OP_ADD, result, result, constant((int64_t)value));
    } else {
        compute(steps, OP_MOVE, result, constant((int64_t)(kind ? value : ~value)), unknown);
    }
}

/* sbfm and ubfm: shifts by a constant, extensions, and both at once. */
static void decode_bit_field(struct steps *steps)
{
    unsigned rotation = bits(steps, 16, 6), top = bits(steps, 10, 6);
    unsigned width = is_narrow(steps) ? 32 : 64;
    struct operand result = field(steps, 0), value = field(steps, 5);
    if (rotation > top && rotation < width) {
        value = top == 31 && rotation > 32 ? narrowed(steps, value) : value;
        compute(steps, OP_MULTIPLY, result, value, power_of_two(width - rotation));
    } else if (rotation == 0 && top == 31) {
        add_step(steps, OP_MOVE, result, value, unknown)->is_narrow = true;
    } else {
        compute(steps, OP_OTHER, result, value, constant(0));
    }
}

/* madd and msub, also of two 32-bit numbers. */
static void decode_multiply(struct steps *steps)
{
    struct operand addend = field(steps, 10);
    bool subtracts = bits(steps, 15, 1), is_plain = addend.kind == OPERAND_CONSTANT && !subtracts;
    compute(steps, OP_MULTIPLY, is_plain ? field(steps, 0) : storage(SCRATCH), field(steps, 5),
            field(steps, 16));
    if (!is_plain)
        compute(steps, subtracts ? OP_SUBTRACT : OP_ADD, field(steps, 0), addend, storage(SCRATCH));
}

/* csel, and csinc, which adds 1 to the second choice. */
static void decode_select(struct steps *steps)
{
    struct operand second = field(steps, 16);
    if (bits(steps, 10, 1))
        second = compute(steps, OP_ADD, storage(SCRATCH), second, constant(1))->result;
    compute(steps, OP_SELECT, field(steps, 0), field(steps, 5), second);
}

static void decode_address(struct steps *steps)
{
    add_step(steps, OP_ADDRESS, field(steps, 0), unknown, unknown)->memory =
        (struct memory_operand){
            .displacement = (int64_t)aarch64_adr_target(steps->word, steps->address),
            .is_page = aarch64_is_adrp(steps->word),
            .is_in_module = true,
        };
}

static void decode_hint(struct steps *steps)
{
    bool is_bti = aarch64_is_bti(steps->word);
    add_step(steps, is_bti ? OP_OTHER : OP_NOTHING, unknown, unknown, unknown)->is_landing_pad =
        is_bti;
}

static void decode_other(struct steps *steps)
{
    uint32_t word = steps->word;
    struct operation *operation = add_step(steps, OP_OTHER, unknown, unknown, unknown);
    operation->clobbers = aarch64_written_registers(word);
    if (aarch64_matches(word, 0x3fc00000, 0x3a400000) || /* ccmp, ccmn */
        aarch64_matches(word, 0xff203c00, 0x1e202000) || /* fcmp */
        word >> 24 == 0x25)                              /* SVE's comparisons, as whilelo */
        operation->clobbers |= STORAGE_BIT(FLAGS);
    operation->has_hidden_access = aarch64_matches(word, 0x9e000000, 0x84000000);
    operation->is_slow = aarch64_matches(word, 0x7fe0f800, 0x1ac00800) || /* sdiv, udiv */
                         aarch64_matches(word, 0xff20fc00, 0x1e201800) || /* fdiv */
                         aarch64_matches(word, 0xff3ffc00, 0x1e21c000) || /* fsqrt */
                         aarch64_matches(word, 0xbfa0fc00, 0x2e20fc00) || /* fdiv of vectors */
                         aarch64_matches(word, 0xbfbffc00, 0x2ea1f800) || /* fsqrt of vectors */
                         word == 0xd5033fdf;                              /* isb */
}

static void add_access(struct steps *steps, const struct aarch64_access *access, unsigned position)
{
    const struct operand memory = {.kind = OPERAND_MEMORY};
    struct operand value = register_or_zero(access->values[position]);
    struct operation *operation =
        !access->is_plain ? add_step(steps, OP_OTHER, unknown, unknown, unknown)
        : access->is_load ? add_step(steps, OP_MOVE, value, memory, unknown)
                          : add_step(steps, OP_MOVE, memory, value, unknown);
    if (!access->is_plain)
        operation->clobbers = aarch64_written_registers(steps->word) &
                              ~(access->writeback || access->writeback_register != AARCH64_NONE
                                    ? aarch64_register_bit(access->base)
                                    : 0);
    bool is_in_module = access->base == AARCH64_NONE;
    operation->is_narrow = access->size <= 4;
    operation->memory = (struct memory_operand){
        .displacement = access->offset + (int64_t)position * access->size +
                        (is_in_module ? (int64_t)steps->address : 0),
        .size = access->size,
        .base = is_in_module ? STORAGE_NONE : access->base,
        .index = access->index == AARCH64_NONE ? STORAGE_NONE : access->index,
        .scale = 1 << access->shift,
        .is_in_module = is_in_module,
        .is_written = !access->is_load,
    };
}

static void decode_access(struct steps *steps, const struct aarch64_access *access)
{
    /* The load that overwrites the base comes last. */
    bool is_reversed = access->count == 2 && access->is_load && access->values[0] == access->base;
    for (unsigned i = 0; i < access->count; i++)
        add_access(steps, access, i ^ is_reversed);
    struct operand base = storage(access->base);
    if (access->writeback_register != AARCH64_NONE)
        add_step(steps, OP_ADD, base, base, storage(access->writeback_register));
    else if (access->writeback)
        add_step(steps, OP_ADD, base, base, constant(access->writeback));
}

static void decode_transfer(struct steps *steps, struct aarch64_transfer transfer)
{
    static const enum opcode opcodes[] = {
        [AARCH64_CALL] = OP_CALL,
        [AARCH64_JUMP] = OP_JUMP,
        [AARCH64_BRANCH] = OP_BRANCH,
        [AARCH64_RETURN] = OP_STOP,
        [AARCH64_SYSTEM_CALL] = OP_SYSTEM_CALL,
        [AARCH64_TRAP] = OP_STOP,
    };
    /* cbz and tbz leave the flags alone, but the model reads every branch's condition there. */
    if (aarch64_matches(steps->word, 0x7c000000, 0x34000000))
        set_flags(compute(steps, bits(steps, 25, 1) ? OP_OTHER : OP_MOVE, unknown, field(steps, 0),
                          unknown),
                  true);
    bool is_computed = transfer.flow == AARCH64_JUMP && transfer.through != AARCH64_NONE;
    bool has_result = transfer.flow == AARCH64_CALL;
    struct operand x0 = has_result ? storage(0) : unknown;
    struct operation *operation =
        add_step(steps, is_computed ? OP_STOP : opcodes[transfer.flow], x0, x0, unknown);
    operation->target = transfer.target;
    operation->returns = transfer.flow == AARCH64_RETURN;
    if (transfer.flow == AARCH64_CALL)
        operation->clobbers = CALLER_SAVED_MASK | STORAGE_BIT(FLAGS);
    if (transfer.flow == AARCH64_SYSTEM_CALL)
        operation->clobbers = STORAGE_BIT(0);
}

static void decode_data_processing(struct steps *steps)
{
    static const struct {
        uint32_t mask, bits;
        void (*decode)(struct steps *steps);
    } groups[] = {
        {0x1f000000, 0x10000000, decode_address},
        {0x1f800000, 0x11000000, decode_add_immediate},
        {0x1f800000, 0x12000000, decode_logical_immediate},
        {0x1f800000, 0x12800000, decode_move_wide},
        {0x3f800000, 0x13000000, decode_bit_field},
        {0x1f000000, 0x0a000000, decode_logical_shifted},
        {0x1f200000, 0x0b000000, decode_add_shifted},
        {0x1fe00000, 0x0b200000, decode_add_extended},
        {0x7fe00800, 0x1a800000, decode_select},
        {0x7f400000, 0x1b000000, decode_multiply},
        {0xfffff01f, 0xd503201f, decode_hint},
        {0, 0, decode_other},
    };
    size_t group = 0;
    while (!aarch64_matches(steps->word, groups[group].mask, groups[group].bits))
        group++;
    groups[group].decode(steps);
}

size_t aarch64_decode_steps(struct cursor code, uint64_t address,
                            struct operation operations[ARCH_MAX_STEPS])
{
    if (cursor_left(&code) < AARCH64_INSTRUCTION_BYTES || address % AARCH64_INSTRUCTION_BYTES)
        return 0;
    struct steps steps = {(uint32_t)cursor_fixed(&code, AARCH64_INSTRUCTION_BYTES), address,
                          operations, 0};
    struct aarch64_transfer transfer = aarch64_decode_transfer(steps.word, address);
    struct aarch64_access access;
    if (transfer.flow != AARCH64_FALLS_THROUGH)
        decode_transfer(&steps, transfer);
    else if (aarch64_decode_access(steps.word, &access))
        decode_access(&steps, &access);
    else
        decode_data_processing(&steps);
    return steps.count;
}
