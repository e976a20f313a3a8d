#include "preload/unwind/analysis/decoder.h"

struct request {
    uint8_t bytes[ARCH_MAX_INSTRUCTION];
    size_t size;
    uintptr_t address;
    struct operation *operation;
};

static void *find(const char *name)
{
    return private_library_find(&decoder_library, name);
}

static bool prepare(void)
{
    return arch_decoder_prepare(find);
}

struct private_library decoder_library = {
    .name = ARCH_DECODER_NAME, .image = ARCH_DECODER_IMAGE, .prepare = prepare};

static bool decode(void *argument)
{
    const struct request *request = argument;
    return arch_decode(request->bytes, request->size, request->address, request->operation);
}

void decoder_decode(struct memory_reader *reader, uintptr_t address, struct operation *operation)
{
    struct request request = {.address = address, .operation = operation};
    request.size = memory_reader_copy(reader, address, sizeof(request.bytes), request.bytes);
    *operation = (struct operation){.kind = OPERATION_STOP,
                                    .value = OPERAND_NONE,
                                    .base = OPERAND_NONE,
                                    .second = OPERAND_NONE,
                                    .next = address + ARCH_CODE_ALIGNMENT};
    if (request.size)
        private_library_call(&decoder_library, decode, &request);
}
