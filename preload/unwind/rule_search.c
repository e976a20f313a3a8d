#include "preload/unwind/rule_search.h"

#include <sys/auxv.h>

#include "preload/sys/libc.h"
#include "preload/sys/loader.h"
#include "preload/unwind/analysis/analysis.h"
#include "preload/unwind/analysis/emulation.h"
#include "preload/unwind/analysis/prologue.h"
#include "preload/unwind/rules/code.h"
#include "preload/unwind/rules/tables.h"

enum {
    MAX_BLOCK_BYTES = 1 << 14,
    MAX_STARTUP_MODULES = 64,
};

/* The first of the modules that the program started with. */
static const struct link_map *startup_modules[MAX_STARTUP_MODULES];

void rule_search_start(void)
{
    const struct link_map *map = _r_debug.r_map;
    for (size_t i = 0; map && i < MAX_STARTUP_MODULES; map = map->l_next)
        startup_modules[i++] = map;
}

/* Whether no other thread can unload a module while its tables are read. */
static bool stays_loaded(const struct memory_reader *reader, uintptr_t pc,
                         const struct link_map *module)
{
    bool stays = libc_is_single_threaded() || pc == reader->running_pc;
    for (size_t i = 0; !stays && i < MAX_STARTUP_MODULES && startup_modules[i]; i++)
        stays = startup_modules[i] == module;
    return stays;
}

/* glibc does not export this address, but stores it in any context that it makes. */
static uintptr_t makecontext_return_address(void)
{
    static _Atomic uintptr_t address;
    if (!address) {
        uintptr_t stack[16];
        ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof(stack)}};
        makecontext(&context, NULL, 0);
        address = arch_context_return_address(&context);
    }
    return address;
}

/* Whether an address is in the first instructions that the loader or the program runs. */
static bool is_in_entry_code(struct memory_reader *reader, uintptr_t address)
{
    uintptr_t loader = getauxval(AT_BASE);
    uint64_t entry;
    return address - getauxval(AT_ENTRY) < ARCH_PROGRAM_ENTRY_BYTES ||
           (memory_reader_word(reader, loader + offsetof(Elf64_Ehdr, e_entry), &entry) &&
            address - (loader + entry) < ARCH_LOADER_ENTRY_BYTES);
}

/* Whether a function seems to have made a frame before it reaches `pc`. */
static bool has_made_frame(struct memory_reader *reader, uintptr_t function, uintptr_t pc)
{
    uint8_t start[ARCH_PROLOGUE_BYTES] = {0};
    memory_reader_copy(reader, function, MIN(sizeof(start), pc - function), start);
    return arch_code_makes_frame(start);
}

/* Changes when a JIT compiler replaces the code around an address. */
static uint16_t code_checksum(struct memory_reader *reader, uintptr_t address)
{
    /* An aligned block lies in one page, so it can be read if the address can. */
    uint64_t words[8] = {0}, sum = 0;
    memory_reader_copy(reader, address - address % sizeof(words), sizeof(words), words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        sum = hash_add(sum, words[i]);
    return (uint16_t)(sum >> 48);
}

/* A return address with no call before it is valid only if a runtime put it there as a root. */
static void rule_without_call(struct memory_reader *reader, uintptr_t pc, struct rule *rule)
{
    tables_rule(reader, pc, rule);
    bool root = rule->kind == RULE_ROOT || pc == makecontext_return_address();
    *rule = (struct rule){.kind = root ? RULE_ROOT : RULE_INVALID, .flags = RULE_NOT_CALLED};
}

/*
 * The most common wrong table comes from assembly code that declares a function but not its frame.
 * The word that it takes for the return address may be a stale one, which a walk would accept.
 */
static bool omits_frame(struct memory_reader *reader, uintptr_t function, uintptr_t pc,
                        bool after_call, const struct rule *table)
{
    if (!rule_has_no_frame(table) || !(after_call || has_made_frame(reader, function, pc)))
        return false;
    struct rule found;
    rule_search(reader, pc, after_call, RULE_BY_ANALYSIS, &found);
    return found.kind == RULE_FRAME && !(found.flags & RULE_GUESS) &&
           (found.base != table->base || found.offset != table->offset);
}

static void consult_tables(struct memory_reader *reader, uintptr_t pc, bool after_call,
                           struct rule *rule)
{
    struct code_window code;
    uintptr_t target;
    code_read(reader, pc, &code);
    if (arch_code_returns_from_signal(&code)) {
        *rule = (struct rule){.kind = RULE_SIGNAL, .flags = RULE_NOT_CALLED};
    } else if (after_call && !arch_code_follows_call(&code, &target)) {
        rule_without_call(reader, pc, rule);
    } else {
        uintptr_t function = tables_rule(reader, pc - after_call, rule);
        if (omits_frame(reader, function, pc, after_call, rule))
            *rule = (struct rule){.kind = RULE_NONE};
        if (rule->kind == RULE_NONE && after_call &&
            (is_in_entry_code(reader, pc) || arch_code_ends_thread(&code)))
            rule->kind = RULE_ROOT;
    }
}

/*
 * Derives the rule from that of the next branch, which is cached. So the instructions before a
 * branch, hundreds in an unrolled loop, share one analysis.
 */
static bool analyse_up_to_branch(struct memory_reader *reader, uintptr_t pc, struct rule *rule)
{
    struct emulation emulation;
    struct emulated_state state;
    struct operation operation = {.next = pc};
    uintptr_t branch;
    emulation_init(&emulation, &state);
    do {
        branch = operation.next;
        decoder_decode(reader, branch, &operation);
        if (branch - pc > MAX_BLOCK_BYTES || !emulation_apply(&emulation, &state, &operation))
            return false;
    } while (operation.kind < OPERATION_CALL);
    if (operation.kind != OPERATION_BRANCH || branch == pc)
        return false;
    struct rule later;
    rule_search(reader, branch, false, RULE_BY_ANALYSIS, &later);
    if (later.kind != RULE_FRAME)
        return true;
    if (!emulation_compose(&emulation, &state, &later, rule))
        return false;
    rule->flags |= later.flags & RULE_GUESS;
    return true;
}

/* Returns false if a decoder was not available. The rule must then not be cached. */
static bool compute_rule(struct memory_reader *reader, uintptr_t pc, bool after_call,
                         enum rule_method method, struct rule *rule)
{
    *rule = (struct rule){.kind = RULE_NONE};
    if (!private_library_use(&tables_library) && !private_library_is_broken(&tables_library))
        return false;
    if (method == RULE_BY_TABLES)
        consult_tables(reader, pc, after_call, rule);
    else if (!private_library_use(&decoder_library))
        return false;
    else if (method == RULE_BY_PROLOGUE)
        prologue_rule(reader, pc, rule);
    else if (after_call || !analyse_up_to_branch(reader, pc, rule))
        analysis_rule(reader, pc, after_call, rule);
    return true;
}

void rule_search(struct memory_reader *reader, uintptr_t pc, bool after_call,
                 enum rule_method method, struct rule *rule)
{
    if (!rule_address_is_valid(pc)) {
        *rule = (struct rule){.kind = RULE_INVALID};
        return;
    }
    uint64_t key = rule_key(pc, after_call, method);
    if (rule_cache_find(key, RULE_WORDS, rule) &&
        (!(rule->flags & RULE_JIT) || rule->checksum == code_checksum(reader, pc)))
        return;
    struct loaded_module module;
    bool in_module = loader_find_module(pc, &module);
    bool pages_stayed_mapped = reader->pages_stay_mapped;
    reader->pages_stay_mapped |= in_module && stays_loaded(reader, pc, module.map);
    bool is_known = compute_rule(reader, pc, after_call, method, rule);
    reader->pages_stay_mapped = pages_stayed_mapped;
    if (!in_module) {
        rule->flags |= RULE_JIT;
        rule->checksum = code_checksum(reader, pc);
    }
    if (is_known)
        rule_cache_store(key, rule);
}
