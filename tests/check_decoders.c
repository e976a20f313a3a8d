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
           tables_rule(reader, function, &rule) == function && rule_has_no_frame(&rule);
}

static void do_nothing(void)
{
}

static bool decodes_instruction(struct memory_reader *reader)
{
    struct operation operation = {.next = (uintptr_t)do_nothing};
    if (!private_library_use(&decoder_library))
        return false;
    for (int i = 0; i < 16 && operation.kind < OPERATION_CALL; i++)
        decoder_decode(reader, operation.next, &operation);
    return operation.kind == OPERATION_RETURN;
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
    has_instructions = report(has_instructions, ARCH_DECODER_NAME, unwind_analysis_failure());
    return !(has_tables && has_instructions);
}
