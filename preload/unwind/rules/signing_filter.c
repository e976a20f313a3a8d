#include "preload/unwind/rules/signing_filter.h"

enum {
    MAX_FDE_BYTES = 1 << 17,
    /* The two high bits of DW_CFA_offset. The other short forms have no operand. */
    SHORT_OFFSET = 2,
};

/* With the 4-byte relative addresses that compilers use. A block of extra data follows. */
struct fde_header {
    uint32_t length, cie;
    int32_t start, size;
};

/* The operands of each DW_CFA_ opcode: 'n' is an LEB128 number, 'b' a block, a digit a size. */
static const char operands[0x40][3] = {
    [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
    [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
    [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
};

/* 0 at the end, or where memory cannot be read. */
static uint8_t take_byte(struct signing_filter *filter, struct memory_reader *reader)
{
    uint8_t byte = 0;
    if (filter->next < filter->end)
        memory_reader_copy(reader, filter->next++, 1, &byte);
    return byte;
}

static uint32_t take_number(struct signing_filter *filter, struct memory_reader *reader)
{
    uint32_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = take_byte(filter, reader);
        number |= shift < 32 ? (uint32_t)(byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            return number;
    }
}

static void skip_operands(struct signing_filter *filter, struct memory_reader *reader,
                          const char *kinds)
{
    for (; *kinds; kinds++) {
        uint32_t size = *kinds >= 'a' ? take_number(filter, reader) : (uint32_t)(*kinds - '0');
        filter->next += *kinds == 'n' ? 0 : size;
    }
}

void signing_filter_init(struct signing_filter *filter, struct memory_reader *reader, uintptr_t fde,
                         uintptr_t function)
{
    struct fde_header header;
    *filter = (struct signing_filter){0};
    if (memory_reader_copy(reader, fde, sizeof(header), &header) != sizeof(header) ||
        fde + offsetof(struct fde_header, start) + header.start != function ||
        header.length > MAX_FDE_BYTES)
        return;
    filter->next = fde + sizeof(header);
    filter->end = fde + sizeof(header.length) + header.length;
    skip_operands(filter, reader, "b");
    filter->start = filter->next;
}

uint64_t signing_filter_word(struct signing_filter *filter, struct memory_reader *reader,
                             uintptr_t address, uint64_t word)
{
    uintptr_t end = MIN(address + sizeof(word), filter->end);
    if (address >= end || end <= filter->start)
        return word;
    /* libunwind mostly reads forward, so the scan can mostly go on from where it stopped. */
    if (address < filter->next)
        filter->next = filter->start;
    uintptr_t resume = filter->next;
    while (filter->next < end) {
        uintptr_t at = resume = filter->next;
        uint8_t opcode = take_byte(filter, reader);
        if (opcode == ARCH_CFI_SIGNING_OPCODE && at >= address)
            word &= ~(UINT64_C(0xff) << 8 * (at - address));
        if (opcode < COUNT_OF(operands) || opcode >> 6 == SHORT_OFFSET)
            skip_operands(filter, reader, opcode < COUNT_OF(operands) ? operands[opcode] : "n");
    }
    filter->next = resume;
    return word;
}
