/*
 * Compares the instruction analysis with the compiler's unwind tables.
 *
 *     check_analysis [-v] [-n STRIDE] LIBRARY...
 *
 * Prints a line of JSON for each library. It takes every instruction that a table covers, or every
 * STRIDE-th, except padding, which never runs. With -v it lists the wrong ones on stderr.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/analysis/prologue.h"
#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/tables.h"

enum verdict {
    AGREES,
    INCOMPARABLE, /* it counts from another register than the table does */
    DECLINES,
    DOUBTS_RIGHTLY, /* a doubtful rule, which a walk uses only with further evidence, is wrong */
    DOUBTS_NEEDLESSLY,
    WRONG,
    VERDICTS,
};

static const char *const verdict_names[VERDICTS] = {
    "agrees", "incomparable", "declines", "doubtful_wrong", "doubtful_right", "wrong",
};

struct check {
    struct memory_reader reader;
    uintptr_t bias;
    unsigned long stride, seen, counts[VERDICTS];
    bool verbose;
};

static bool same_slot(struct rule_slot a, struct rule_slot b)
{
    return a.place == b.place && a.words == b.words;
}

/* While the frame pointer is saved and not yet changed, or changed back, both places are right. */
static bool same_fp(struct rule_slot table, struct rule_slot found)
{
    return same_slot(table, found) || found.place == RULE_LOST || found.place == UNWIND_FP ||
           table.place == UNWIND_FP || table.place == RULE_AT_BASE;
}

/* From the save or the restore of the link register to the next call, both places are right. */
static bool is_link_in_both(struct check *check, uintptr_t pc, const struct rule *table,
                            const struct rule *found)
{
    const int max_distance = 64;
    if (rule_returns_through_link(table) == rule_returns_through_link(found))
        return false;
    for (int i = 0; i < max_distance; i++) {
        struct operation before;
        pc -= ARCH_CODE_ALIGNMENT;
        decoder_decode(&check->reader, pc, &before);
        if (before.kind >= OPERATION_CALL && before.kind != OPERATION_BRANCH)
            break;
        if (before.value == ARCH_LINK_REGISTER || before.second == ARCH_LINK_REGISTER)
            return before.kind == OPERATION_LOAD || before.kind == OPERATION_STORE;
    }
    return false;
}

static enum verdict compare(struct check *check, uintptr_t pc, struct rule table,
                            const struct rule *found)
{
    if (found->kind == RULE_NONE)
        return DECLINES;
    if (table.base == UNWIND_FP && found->base == UNWIND_SP && table.flags & RULE_SIMPLE) {
        /* The body of a function with a frame pointer: its prologue relates the two registers. */
        struct rule prologue;
        prologue_rule(&check->reader, pc, &prologue);
        if (found->offset != table.offset + prologue.offset)
            return INCOMPARABLE;
        table.base = UNWIND_SP;
        table.offset = found->offset;
    }
    if (table.base != found->base || (table.flags ^ found->flags) & RULE_INDIRECT)
        return INCOMPARABLE;
    bool right = table.offset == found->offset && table.addend == found->addend &&
                 (same_slot(table.slots[RULE_SLOT_PC], found->slots[RULE_SLOT_PC]) ||
                  is_link_in_both(check, pc, &table, found)) &&
                 same_fp(table.slots[RULE_SLOT_FP], found->slots[RULE_SLOT_FP]);
    if (found->flags & RULE_GUESS)
        return right ? DOUBTS_NEEDLESSLY : DOUBTS_RIGHTLY;
    return right ? AGREES : WRONG;
}

static void check_instruction(struct check *check, uintptr_t pc)
{
    struct rule table, found;
    tables_rule(&check->reader, pc, &table);
    if (table.kind != RULE_FRAME)
        return;
    rule_search(&check->reader, pc, false, RULE_BY_ANALYSIS, &found);
    enum verdict verdict = compare(check, pc, table, &found);
    check->counts[verdict]++;
    if (check->verbose && verdict != AGREES)
        fprintf(stderr, "%s %lx: table r%u%+d, analysis r%u%+d\n", verdict_names[verdict],
                pc - check->bias, table.base, table.offset, found.base, found.offset);
}

static void check_function(struct check *check, uintptr_t start, uintptr_t end)
{
    struct operation operation;
    for (uintptr_t pc = start; pc < end; pc = operation.next) {
        decoder_decode(&check->reader, pc, &operation);
        if (operation.kind != OPERATION_PADDING && check->seen++ % check->stride == 0)
            check_instruction(check, pc);
    }
}

static bool check_library(struct check check, const char *name)
{
    struct link_map *map;
    struct dl_find_object module;
    void *handle = dlopen(name, RTLD_NOW);
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) || _dl_find_object(map->l_ld, &module)) {
        fprintf(stderr, "check_analysis: %s\n", dlerror());
        return false;
    }
    check.bias = map->l_addr;
    /* .eh_frame_hdr: two words, a count, and for each function its start and its table. */
    const int32_t *index = module.dlfo_eh_frame;
    for (int32_t i = 0; index && i < index[2]; i++) {
        uintptr_t start, end;
        if (tables_function(&check.reader, (uintptr_t)index + index[3 + 2 * i], &start, &end))
            check_function(&check, start, end);
    }
    printf("{\"library\": \"%s\"", name);
    for (int verdict = 0; verdict < VERDICTS; verdict++)
        printf(", \"%s\": %lu", verdict_names[verdict], check.counts[verdict]);
    puts("}");
    return fflush(stdout) == 0;
}

int main(int count, char **arguments)
{
    struct check check = {.stride = 1, .reader.pages_stay_mapped = true};
    for (int option; (option = getopt(count, arguments, "vn:")) != -1;) {
        check.verbose |= option == 'v';
        if (option == 'n')
            check.stride = strtoul(optarg, NULL, 10);
        if (option == '?' || !check.stride)
            return 2;
    }
    if (!private_library_start(&tables_library) || !private_library_use(&tables_library) ||
        !private_library_start(&decoder_library) || !private_library_use(&decoder_library)) {
        fputs("check_analysis: cannot load the decoders\n", stderr);
        return 1;
    }
    for (int i = optind; i < count; i++)
        if (!check_library(check, arguments[i]))
            return 1;
    return 0;
}
