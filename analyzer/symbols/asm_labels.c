#include "analyzer/symbols/asm_labels.h"

#include "analyzer/symbols/unwind_bounds.h"

/* The function that is being decoded, from its start. */
struct scan {
    uint64_t address;
    uint64_t farthest_branch;
    uint64_t last_call_target;
    bool falls_through;
};

/* Whether control passes from the function to `label` other than by a call. */
static bool scan_reaches(struct scan *scan, const struct arch *arch, const struct elf_file *file,
                         uint64_t label)
{
    struct operation operation;
    for (; scan->address < label; scan->address += operation.length) {
        if (!arch->decode(elf_file_at(file, scan->address), scan->address, &operation))
            return false;
        if (operation.opcode == OP_BRANCH && operation.target > scan->farthest_branch)
            scan->farthest_branch = operation.target;
        if (operation.opcode == OP_CALL)
            scan->last_call_target = operation.target;
        /* Padding changes nothing. A last call or system call may never return. */
        if (operation.opcode != OP_NOTHING)
            scan->falls_through = operation.opcode < OP_CALL || operation.opcode == OP_BRANCH ||
                                  (operation.opcode == OP_CALL && operation.target < scan->address);
    }
    return scan->last_call_target != label &&
           (scan->falls_through || scan->farthest_branch >= label);
}

static bool is_label(const struct symbol *symbol, const struct symbol *function, struct scan *scan,
                     const struct arch *arch, const struct elf_file *file)
{
    if (!function || symbol->type != STT_NOTYPE || !symbol->is_local || symbol->size > 0)
        return false;
    /* NASM writes ".again" as "function.again". */
    if (strchr(symbol->name, '.'))
        return true;
    struct address_range bounds;
    if (unwind_bounds_find(file, symbol->start, &bounds))
        return bounds.start != symbol->start;
    if (function->size > 0)
        return symbol->start - function->start < function->size;
    return function->start >= bounds.start && scan_reaches(scan, arch, file, symbol->start);
}

void asm_labels_drop(struct symbol_table *table, const struct arch *arch,
                     const struct elf_file *file)
{
    const struct symbol *function = NULL;
    struct scan scan = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->index.count; i++) {
        const struct symbol *symbol = &table->symbols[table->index.entries[i].value];
        if (is_label(symbol, function, &scan, arch, file))
            continue;
        function = symbol;
        scan = (struct scan){.address = symbol->start};
        table->index.entries[kept++] = table->index.entries[i];
    }
    table->index.count = kept;
}
