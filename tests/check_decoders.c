/*
 * Part of the build. Starts the embedded decoders as the library does, and decodes a table and an
 * instruction with them. Fails with the cause, such as an import that the library cannot serve.
 */
#include <stdio.h>

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/rules/tables.h"
#include "preload/unwind/unwind.h"

static bool decodes_table(struct memory_reader *reader, uintptr_t function)
{
    struct rule rule;
    return private_library_use(&tables_library) &&
           tables_rule(reader, function, &rule) == function && rule.kind == RULE_FRAME &&
           rule.base == UNWIND_SP && rule.offset == 8;
}

static bool decodes_instruction(struct memory_reader *reader)
{
    static const uint8_t push_rbp[16] = {0x55};
    struct operation operation = {0};
    if (private_library_use(&decoder_library))
        decoder_decode(reader, (uintptr_t)push_rbp, &operation);
    return operation.kind == OPERATION_PUSH && operation.value == UNWIND_FP;
}

static bool report(bool works, const char *name, const char *failure)
{
    if (!works)
        fprintf(stderr, "profinj cannot use this %s: %s\n", name,
                failure ? failure : "it gives wrong results; do its headers match it?");
    return works;
}

int main(void)
{
    struct memory_reader reader;
    memory_reader_init(&reader);
    unwind_start();
    bool has_tables = decodes_table(&reader, (uintptr_t)main);
    bool has_instructions = decodes_instruction(&reader);
    has_tables = report(has_tables, "libunwind", unwind_tables_failure());
    has_instructions = report(has_instructions, "Zydis", unwind_analysis_failure());
    return !(has_tables && has_instructions);
}
