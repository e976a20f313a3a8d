#include "preload/unwind/analysis/analysis.h"

#include <stdlib.h>

#include "preload/unwind/analysis/paths.h"
#include "preload/unwind/rules/code.h"

enum {
    MAX_INSTRUCTIONS = 6000,
    MAX_STARTS = 4,
    MAX_START_DISTANCE = 1 << 13,
    MAX_BEFORE_PROLOGUE = 8, /* instructions */
    /* A jump this long leaves the function, or goes from its cold part to its hot part. */
    FAR_JUMP = 1 << 15,
    /* With more calls than this on a misaligned path, one of them is taken not to return. */
    MAX_MISALIGNED_CALLS = 2,
};

struct search {
    struct memory_reader *reader;
    uintptr_t goal;          /* 0 in a search for a return */
    struct symbolic call_sp; /* sp at a call that is certainly reachable */
    uint32_t budget;
    struct rule *rule;
    struct emulation emulation;
    struct paths paths;
};

/* The ABI aligns the stack before each call. `expected` is the distance from that alignment. */
static bool is_misaligned(const struct path *path, int expected)
{
    struct symbolic sp = path->state.registers[UNWIND_SP];
    return sp.symbol == path->call_sp.symbol &&
           ((int64_t)sp.offset - path->call_sp.offset - expected) % ARCH_STACK_ALIGNMENT != 0;
}

/* Fails for a path that has run past a call that never returns, and into the next function. */
static bool check_alignment(struct path *path, int expected)
{
    if (!is_misaligned(path, expected))
        return true;
    path->assumptions |= ASSUMES_MISALIGNED;
    return !path->may_have_left && path->calls <= MAX_MISALIGNED_CALLS &&
           !(path->assumptions & (ASSUMES_SWITCH | ASSUMES_TAIL_CALL));
}

static bool keeps_registers(const struct rule *rule)
{
    for (int i = 0; i < RULE_SLOTS; i++)
        if (rule->slots[i].place == RULE_LOST)
            return false;
    return true;
}

static void arrive(struct search *search, const struct path *path)
{
    struct rule rule;
    if (!(path->assumptions & ASSUMES_MISALIGNED) && !path->may_have_left &&
        emulation_arrive(&search->emulation, &path->state, &rule) && keeps_registers(&rule))
        *search->rule = rule;
    search->paths.pending_count = 0;
}

static void finish(struct search *search, struct path *path, bool is_tail_call)
{
    struct rule rule;
    if (path->assumptions && !path->calls)
        path->call_sp = search->call_sp;
    if (search->goal || !check_alignment(path, ARCH_CALL_PUSH_BYTES) ||
        !emulation_return(&search->emulation, &path->state, &rule))
        return;
    bool from_sp = rule.base == UNWIND_SP && !(rule.flags & RULE_INDIRECT);
    if (rule.offset % 8 || (from_sp && rule.offset < 0))
        return;
    /* Go and JIT code keep no registers, but neither do they call through the PLT. */
    if (is_tail_call && path->calls && !keeps_registers(&rule))
        return;
    if (path->assumptions > ASSUMES_CALL_RETURNS || (path->assumptions && !keeps_registers(&rule)))
        rule.flags |= RULE_GUESS;
    if (search->rule->kind == RULE_NONE || !(rule.flags & RULE_GUESS))
        *search->rule = rule;
}

/* Cold blocks of unrelated functions are adjacent, and many end in a call that never returns. */
static void jump(struct search *search, struct path path, uintptr_t target)
{
    bool is_tail_call = path.has_popped && !is_misaligned(&path, ARCH_CALL_PUSH_BYTES);
    if (path.assumptions & ASSUMES_CALL_RETURNS && labs((long)(target - path.pc)) > FAR_JUMP &&
        !is_tail_call)
        return;
    path.pc = target;
    paths_defer(&search->paths, &path);
}

static void branch(struct search *search, const struct path *path, uintptr_t target)
{
    /* The path deferred last is followed first. Prefer forward, the short way to a return. */
    if (target < path->pc) {
        jump(search, *path, target);
        paths_defer(&search->paths, path);
    } else {
        paths_defer(&search->paths, path);
        jump(search, *path, target);
    }
}

static void call(struct search *search, struct path *path)
{
    if (!check_alignment(path, 0))
        return;
    path->call_sp = path->state.registers[UNWIND_SP];
    if (!path->assumptions ||
        (!path->calls && symbolic_equal(path->call_sp, (struct symbolic){UNWIND_SP, 0})))
        search->call_sp = path->call_sp;
    path->calls++;
    path->assumptions |= ASSUMES_CALL_RETURNS;
    path->after_call = true;
    path->may_have_left = path->has_popped = false;
    paths_defer(&search->paths, path);
}

static void guess_jump(struct search *search, struct path *path)
{
    uint8_t assumptions = path->assumptions;
    if (!path->has_popped) {
        path->assumptions = assumptions | ASSUMES_SWITCH;
        paths_defer(&search->paths, path);
    }
    if (path->has_popped || !assumptions) {
        path->assumptions = assumptions | ASSUMES_TAIL_CALL;
        paths_defer(&search->paths, path);
    }
}

static bool advance(struct search *search, struct path *path, const struct operation *operation)
{
    struct symbolic before = path->state.registers[UNWIND_SP];
    if (!emulation_apply(&search->emulation, &path->state, operation))
        return false;
    struct symbolic after = path->state.registers[UNWIND_SP];
    bool grew = after.symbol == before.symbol && after.offset < before.offset;
    if (!symbolic_equal(before, after))
        path->has_popped = !grew;
    if ((path->after_call &&
         (operation->kind == OPERATION_PADDING || operation->kind == OPERATION_LANDING)) ||
        (grew && symbolic_equal(before, path->call_sp)))
        path->may_have_left = true;
    path->after_call = false;
    path->pc = operation->next;
    return true;
}

/* Unlike any other tail call, that of the PLT's header leaves words on the stack. */
static void pop_resolver_arguments(struct search *search, struct path *path)
{
    struct code_window code;
    if (ARCH_PLT_HEADER_BYTES == 0 ||
        !code_read(search->reader, path->pc - ARCH_PLT_HEADER_BYTES, &code))
        return;
    struct symbolic *sp = &path->state.registers[UNWIND_SP];
    *sp = symbolic_add(*sp, arch_code_plt_header_push(&code));
}

/* Follows a path to its next change of control. */
static void run(struct search *search, struct path *path)
{
    struct operation operation = {.kind = OPERATION_RETURN};
    while (!(path->assumptions & ASSUMES_TAIL_CALL) && search->budget) {
        if (path->pc == search->goal) {
            arrive(search, path);
            return;
        }
        search->budget--;
        decoder_decode(search->reader, path->pc, &operation);
        if (!advance(search, path, &operation))
            return;
        if (operation.kind >= OPERATION_CALL)
            break;
    }
    if (operation.kind == OPERATION_TAIL_CALL)
        pop_resolver_arguments(search, path);
    if (operation.kind == OPERATION_RETURN || operation.kind == OPERATION_TAIL_CALL)
        finish(search, path, operation.kind == OPERATION_TAIL_CALL);
    else if (operation.kind < OPERATION_CALL || !paths_visit(&search->paths, path->pc))
        return;
    else if (operation.kind == OPERATION_CALL)
        call(search, path);
    else if (operation.kind == OPERATION_JUMP)
        jump(search, *path, operation.target);
    else if (operation.kind == OPERATION_BRANCH)
        branch(search, path, operation.target);
    else if (operation.kind == OPERATION_COMPUTED_JUMP)
        guess_jump(search, path);
}

static bool has_certain_rule(const struct search *search)
{
    return search->rule->kind != RULE_NONE && !(search->rule->flags & RULE_GUESS);
}

static void begin(struct search *search, uintptr_t pc, struct path *path)
{
    search->call_sp = SYMBOLIC_UNKNOWN;
    paths_init(&search->paths, pc);
    *path = (struct path){.pc = pc, .call_sp = SYMBOLIC_UNKNOWN};
    emulation_init(&search->emulation, &path->state);
}

static void explore(struct search *search)
{
    while (search->paths.pending_count && search->budget && !has_certain_rule(search)) {
        struct path path;
        paths_resume(&search->paths, &path);
        if (search->rule->kind != RULE_NONE && path.assumptions > ASSUMES_CALL_RETURNS)
            break;
        run(search, &path);
    }
}

/* Whether the stack grows before any call or jump, as it does in a prologue. */
static bool begins_frame(struct memory_reader *reader, uintptr_t pc)
{
    struct operation operation = {.next = pc};
    for (int i = 0; i < MAX_BEFORE_PROLOGUE; i++) {
        decoder_decode(reader, operation.next, &operation);
        if (operation.kind == OPERATION_PUSH)
            return operation.value != OPERAND_NONE &&
                   (ARCH_CALL_PRESERVED >> operation.value & 1 || i == 0);
        if (operation.writeback && operation.base == UNWIND_SP)
            return operation.writeback < 0;
        if ((operation.kind == OPERATION_ADD || operation.kind == OPERATION_ADD_REGISTER) &&
            operation.value == UNWIND_SP)
            return operation.offset < 0;
        if (operation.kind >= OPERATION_CALL && operation.kind != OPERATION_BRANCH)
            break;
    }
    return false;
}

/* For code that never returns: tries each likely start of a function before it, nearest first. */
static void search_from_start(struct search *search, uintptr_t pc)
{
    search->goal = pc;
    search->budget = MAX_INSTRUCTIONS;
    uintptr_t start = pc - ARCH_CODE_ALIGNMENT;
    for (int tried = 0; tried < MAX_STARTS && pc - start < MAX_START_DISTANCE;
         start -= ARCH_CODE_ALIGNMENT) {
        struct code_window code;
        if (!code_read(search->reader, start, &code) || !arch_code_may_start_function(&code) ||
            !begins_frame(search->reader, start))
            continue;
        struct path path;
        begin(search, start, &path);
        path.call_sp = (struct symbolic){UNWIND_SP, ARCH_CALL_PUSH_BYTES};
        paths_defer(&search->paths, &path);
        explore(search);
        tried++;
        if (search->rule->kind != RULE_NONE) {
            search->rule->flags |= RULE_GUESS;
            return;
        }
    }
}

void analysis_rule(struct memory_reader *reader, uintptr_t pc, bool after_call, struct rule *rule)
{
    /* The large arrays are left untouched, so that a short search uses little of the stack. */
    struct search search;
    search.reader = reader;
    search.goal = 0;
    search.budget = MAX_INSTRUCTIONS;
    search.rule = rule;
    *rule = (struct rule){.kind = RULE_NONE};
    struct path path;
    begin(&search, pc, &path);
    if (after_call) {
        emulation_forget_link(&path.state);
        call(&search, &path);
    } else {
        paths_defer(&search.paths, &path);
    }
    explore(&search);
    if (rule->kind == RULE_NONE)
        search_from_start(&search, pc);
}
