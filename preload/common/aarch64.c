/* The groups and fields are those of the Arm Architecture Reference Manual's index by encoding. */
#include "preload/common/aarch64.h"

uint64_t aarch64_loaded_slot(uint32_t adrp, uint64_t address, uint32_t ldr)
{
    if (!aarch64_is_adrp(adrp) || !aarch64_matches(ldr, 0xffc00000, 0xf9400000) ||
        aarch64_register_or_sp(ldr, 5) != aarch64_register(adrp, 0))
        return 0;
    return aarch64_adr_target(adrp, address) + aarch64_bits(ldr, 10, 12) * sizeof(uint64_t);
}

static struct aarch64_transfer direct(enum aarch64_flow flow, uint64_t address, int64_t words)
{
    return (struct aarch64_transfer){flow, AARCH64_NONE,
                                     address + words * AARCH64_INSTRUCTION_BYTES};
}

/* br, blr and ret, also with pointer authentication. */
static struct aarch64_transfer indirect(uint32_t word)
{
    static const enum aarch64_flow flows[8] = {AARCH64_JUMP, AARCH64_CALL, AARCH64_RETURN,
                                               [3 ... 7] = AARCH64_TRAP};
    enum aarch64_flow flow = flows[aarch64_bits(word, 21, 3)];
    bool is_signed_return = flow == AARCH64_RETURN && aarch64_bits(word, 11, 1);
    return (struct aarch64_transfer){flow,
                                     is_signed_return ? AARCH64_LR : aarch64_register(word, 5), 0};
}

struct aarch64_transfer aarch64_decode_transfer(uint32_t word, uint64_t address)
{
    if (aarch64_matches(word, 0x7c000000, 0x14000000))
        return direct(word >> 31 ? AARCH64_CALL : AARCH64_JUMP, address,
                      aarch64_signed_bits(word, 0, 26));
    if (aarch64_matches(word, 0xff000000, 0x54000000) || /* b.cond */
        aarch64_matches(word, 0x7e000000, 0x34000000))   /* cbz, cbnz */
        return direct(AARCH64_BRANCH, address, aarch64_signed_bits(word, 5, 19));
    if (aarch64_matches(word, 0x7e000000, 0x36000000)) /* tbz, tbnz */
        return direct(AARCH64_BRANCH, address, aarch64_signed_bits(word, 5, 14));
    if (aarch64_matches(word, 0xfe000000, 0xd6000000))
        return indirect(word);
    struct aarch64_transfer transfer = {AARCH64_FALLS_THROUGH, AARCH64_NONE, 0};
    if (aarch64_matches(word, 0xffe0001f, AARCH64_SVC))
        transfer.flow = AARCH64_SYSTEM_CALL;
    else if (word >> 24 == 0xd4 || word >> 16 == 0) /* brk, hlt and udf */
        transfer.flow = AARCH64_TRAP;
    return transfer;
}

static bool is_vector_access(uint32_t word)
{
    return aarch64_bits(word, 26, 1);
}

/* In two bits of several groups, 1 means post-indexed and 3 pre-indexed. */
static void set_offset(struct aarch64_access *access, int64_t offset, unsigned mode)
{
    access->offset = mode == 1 ? 0 : offset;
    access->writeback = mode & 1 ? (int32_t)offset : 0;
}

static void decode_single(uint32_t word, struct aarch64_access *access)
{
    unsigned opcode = aarch64_bits(word, 22, 2), mode = aarch64_bits(word, 10, 2);
    bool is_vector = is_vector_access(word);
    unsigned scale = is_vector && opcode & 2 ? 4 : word >> 30;
    bool is_prefetch = !is_vector && scale == 3 && opcode == 2;
    access->is_load = is_vector ? opcode & 1 : opcode != 0;
    if (aarch64_matches(word, 0x21000000, 0x21000000)) {
        access->offset = aarch64_bits(word, 10, 12) << scale;
    } else if (!aarch64_bits(word, 21, 1)) {
        set_offset(access, aarch64_signed_bits(word, 12, 9), mode);
    } else if (mode == 2) {
        access->index = aarch64_register(word, 16);
        access->shift = aarch64_bits(word, 12, 1) ? scale : 0;
    } else { /* an atomic operation, or a load through a signed pointer */
        access->is_load = true;
        access->is_plain = is_prefetch = false;
    }
    access->size = is_prefetch ? 0 : 1 << scale;
}

static void decode_pair(uint32_t word, struct aarch64_access *access)
{
    int size = 4 << (is_vector_access(word) ? word >> 30 : word >> 31);
    set_offset(access, aarch64_signed_bits(word, 15, 7) * size, aarch64_bits(word, 23, 2));
    access->count = is_vector_access(word) ? 1 : 2;
    access->size = 2 * size / access->count;
    access->values[1] = aarch64_register(word, 10);
}

static void decode_literal(uint32_t word, struct aarch64_access *access)
{
    static const uint8_t sizes[2][4] = {{4, 8, 4, 0}, {4, 8, 16, 0}};
    access->base = AARCH64_NONE;
    access->offset = aarch64_signed_bits(word, 5, 19) * AARCH64_INSTRUCTION_BYTES;
    access->size = sizes[is_vector_access(word)][word >> 30];
    access->is_load = true;
}

/* ld1 to ld4 and st1 to st4, of whole vectors or of one lane. */
static void decode_structures(uint32_t word, struct aarch64_access *access)
{
    static const uint8_t vectors[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    if (aarch64_bits(word, 24, 1)) {
        unsigned scale = aarch64_bits(word, 14, 2), size = aarch64_bits(word, 10, 2);
        unsigned lanes = aarch64_bits(word, 13, 1) * 2 + aarch64_bits(word, 21, 1) + 1;
        access->size = lanes << (scale == 3 ? size : scale == 2 ? 2 + (size & 1) : scale);
    } else {
        access->size = vectors[aarch64_bits(word, 12, 4)] * (8 << aarch64_bits(word, 30, 1));
    }
    if (aarch64_bits(word, 23, 1)) {
        access->writeback_register = aarch64_register(word, 16);
        access->writeback = access->writeback_register == AARCH64_NONE ? access->size : 0;
    }
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static bool is_synchronizing(uint32_t word)
{
    return aarch64_matches(word, 0x3f000000, 0x08000000);
}

bool aarch64_decode_access(uint32_t word, struct aarch64_access *access)
{
    *access = (struct aarch64_access){
        .writeback_register = AARCH64_NONE,
        .base = aarch64_register_or_sp(word, 5),
        .index = AARCH64_NONE,
        .count = 1,
        .values = {aarch64_register(word, 0), AARCH64_NONE},
        .is_load = aarch64_bits(word, 22, 1),
        .is_plain = !is_vector_access(word),
    };
    if (aarch64_matches(word, 0x3a000000, 0x38000000) ||
        aarch64_matches(word, 0x3f200c00, 0x19000000)) { /* ldapur, stlur */
        decode_single(word, access);
    } else if (aarch64_matches(word, 0x3a000000, 0x28000000)) {
        decode_pair(word, access);
    } else if (aarch64_matches(word, 0x3b000000, 0x18000000)) {
        decode_literal(word, access);
    } else if (aarch64_matches(word, 0xbe000000, 0x0c000000)) {
        decode_structures(word, access);
    } else if (is_synchronizing(word)) {
        access->size = 1 << (word >> 30);
        access->is_plain = aarch64_matches(word, 0x00a00000, 0x00800000); /* ldar, stlr */
    } else {
        return false;
    }
    if (is_vector_access(word) || !access->size) {
        access->values[0] = access->values[1] = AARCH64_NONE;
        access->is_plain = false;
    }
    return true;
}

static uint32_t written_by_access(uint32_t word, const struct aarch64_access *access)
{
    uint32_t written = 0;
    if (access->is_load)
        written = aarch64_register_bit(access->values[0]) | aarch64_register_bit(access->values[1]);
    if (access->writeback || access->writeback_register != AARCH64_NONE)
        written |= aarch64_register_bit(access->base);
    /* A status, the old value of a compare-and-swap, or the second of an exclusive pair. */
    if (is_synchronizing(word) && !access->is_plain)
        written |= aarch64_register_bit(aarch64_register(word, 16)) |
                   (access->is_load ? aarch64_register_bit(aarch64_register(word, 10)) : 0);
    return written;
}

uint32_t aarch64_written_registers(uint32_t word)
{
    enum target {
        NOTHING,
        REGISTER,
        REGISTER_OR_SP
    };
    /* The first match counts. */
    static const struct {
        uint32_t mask, bits;
        enum target target;
    } groups[] = {
        {0x3f000000, 0x11000000, REGISTER_OR_SP}, /* add and sub with an immediate */
        {0x7f800000, 0x72000000, REGISTER},       /* ands with an immediate */
        {0x1f800000, 0x12000000, REGISTER_OR_SP}, /* and, orr and eor with an immediate */
        {0x1c000000, 0x10000000, REGISTER},       /* all other data processing with one */
        {0x3fe00000, 0x0b200000, REGISTER_OR_SP}, /* add and sub with an extended register */
        {0x1fe00000, 0x1a400000, NOTHING},        /* ccmp, ccmn */
        {0x0e000000, 0x0a000000, REGISTER},       /* all other data processing of registers */
        {0xffe00000, 0xd5200000, REGISTER},       /* mrs */
        {0x5f26fc00, 0x1e220000, NOTHING},        /* scvtf, ucvtf */
        {0x5f27fc00, 0x1e270000, NOTHING},        /* fmov from a general register */
        {0x5f20fc00, 0x1e200000, REGISTER},       /* all other conversions to integers */
        {0x5f3e0000, 0x1e180000, REGISTER},       /* conversions to fixed point */
        {0xbfe0ec00, 0x0e002c00, REGISTER},       /* smov, umov */
        {0xffa0f000, 0x04205000, REGISTER_OR_SP}, /* SVE: addvl, addpl */
        {0xffe0f000, 0x04a05000, REGISTER},       /* SVE: rdvl */
        {0xff20e000, 0x0420e000, REGISTER},       /* SVE: cntb, incb and their like */
        {0xff2ee000, 0x0520a000, REGISTER},       /* SVE: lasta, clasta and their like */
        {0xff38c000, 0x25208000, REGISTER},       /* SVE: cntp */
        {0xff38f800, 0x25288800, REGISTER},       /* SVE: incp and its like */
    };
    struct aarch64_access access;
    if (aarch64_decode_access(word, &access))
        return written_by_access(word, &access);
    for (unsigned i = 0; i < sizeof(groups) / sizeof(*groups); i++) {
        if (!aarch64_matches(word, groups[i].mask, groups[i].bits))
            continue;
        if (groups[i].target == REGISTER_OR_SP)
            return aarch64_register_bit(aarch64_register_or_sp(word, 0));
        return groups[i].target == REGISTER ? aarch64_register_bit(aarch64_register(word, 0)) : 0;
    }
    return 0;
}
