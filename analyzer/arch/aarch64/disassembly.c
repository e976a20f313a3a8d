/* Prints instructions with Capstone, which is loaded when it is first needed. */
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <pthread.h>

#include "analyzer/arch/aarch64/aarch64.h"
#include "analyzer/base/alloc.h"

#define TEXT_OF(number) #number
#define LIBRARY_OF(major) "libcapstone.so." TEXT_OF(major)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

static struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
} capstone;

static void load_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY);
    if (!handle)
        return;
    capstone.open = dlsym(handle, "cs_open");
    capstone.disasm = dlsym(handle, "cs_disasm");
    capstone.free = dlsym(handle, "cs_free");
    capstone.close = dlsym(handle, "cs_close");
}

/* Capstone 4 does not know what -mbranch-protection adds to most functions. */
static const char *branch_protection_name(uint32_t word)
{
    static const struct {
        uint32_t word;
        const char *name;
    } known[] = {
        {0xd503233f, "paciasp"}, {0xd50323bf, "autiasp"}, {0xd503237f, "pacibsp"},
        {0xd50323ff, "autibsp"}, {0xd65f0bff, "retaa"},   {0xd65f0fff, "retab"},
        {0xd503245f, "bti c"},   {0xd503249f, "bti j"},   {0xd50324df, "bti jc"},
        {0xd50320ff, "xpaclri"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++)
        if (known[i].word == word)
            return known[i].name;
    return NULL;
}

char *aarch64_disassemble(struct cursor code, uint64_t address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint8_t *bytes = code.next;
    uint32_t word = (uint32_t)cursor_fixed(&code, AARCH64_INSTRUCTION_BYTES);
    if (code.failed || !bytes)
        return NULL;
    if (branch_protection_name(word))
        return xstrdup(branch_protection_name(word));
    pthread_once(&once, load_library);
    csh handle;
    if (!capstone.open || capstone.open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) != CS_ERR_OK)
        return xasprintf(".inst 0x%08x // install " LIBRARY " to decode it", word);
    cs_insn *instruction;
    char *text;
    if (capstone.disasm(handle, bytes, AARCH64_INSTRUCTION_BYTES, address, 1, &instruction)) {
        text = xasprintf("%s%s%s", instruction->mnemonic, instruction->op_str[0] ? " " : "",
                         instruction->op_str);
        capstone.free(instruction, 1);
    } else {
        text = xasprintf(".inst 0x%08x", word);
    }
    capstone.close(&handle);
    return text;
}
