#include "preload/unwind/analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

#include "preload/unwind/analysis/emulation.h"

enum {
    MAX_INSTRUCTIONS = 6000,
    MAX_PENDING = 128,
    VISITED_BITS = 10,
    MAX_VISITED = (1 << VISITED_BITS) * 3 / 4,
    /* A jump this long leaves the function, or goes from its cold part to its hot part. */
    FAR_JUMP = 1 << 15,
    /* With more calls than this on a misaligned path, one of them is taken not to return. */
    MAX_MISALIGNED_CALLS = 2,
};

/* Why a path may not be one that the code can take. The search tries the least doubtful first. */
enum doubt {
    DOUBT_CALL = 1 << 0,       /* a call returns */
    DOUBT_MISALIGNED = 1 << 1, /* a call was made against the ABI, as by assembly code or Go */
    DOUBT_SWITCH = 1 << 2,     /* a computed jump may go to the next instruction */
    DOUBT_TAIL_CALL = 1 << 3,  /* a computed jump is a tail call; the path ends there */
};

struct path {
    struct emulated_state state;
    struct symbolic call_sp; /* at the last call */
    uintptr_t pc;
    uint8_t doubts;
    uint16_t calls;
    bool after_call;
    bool may_have_left; /* what came after the last call looks like the start of a function */
    bool has_popped;    /* the last change of rsp was upward */
};

struct search {
    struct reader *reader;
    uintptr_t start;
    struct symbolic call_sp; /* at a call that the frame can surely reach */
    uint32_t budget, pending_count, visited_count;
    uint32_t visited[1 << VISITED_BITS];
    struct rule *rule;
    struct emulation emulation;
    struct path pending[MAX_PENDING];
};

/* Whether no path has been at this jump or call before. */
static bool visit(struct search *search, uintptr_t pc)
{
    uint32_t key = (uint32_t)(pc - search->start) * 2 + 1;
    if (search->visited_count == MAX_VISITED)
        return false;
    for (uint32_t slot = key * 0x9e3779b1 >> (32 - VISITED_BITS);; slot++) {
        uint32_t *entry = &search->visited[slot % (1 << VISITED_BITS)];
        if (*entry == key)
            return false;
        if (!*entry) {
            *entry = key;
            search->visited_count++;
            return true;
        }
    }
}

static void remove_pending(struct search *search, uint32_t index)
{
    for (search->pending_count--; index < search->pending_count; index++)
        search->pending[index] = search->pending[index + 1];
}

/* When there is no room, the oldest of the most doubtful paths is given up. */
static void defer(struct search *search, const struct path *path)
{
    if (search->pending_count == MAX_PENDING) {
        uint32_t worst = 0;
        for (uint32_t i = 1; i < MAX_PENDING; i++)
            if (search->pending[i].doubts > search->pending[worst].doubts)
                worst = i;
        remove_pending(search, worst);
    }
    search->pending[search->pending_count++] = *path;
}

/* Takes the newest of the least doubtful paths. */
static void resume(struct search *search, struct path *path)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < search->pending_count; i++)
        if (search->pending[i].doubts <= search->pending[best].doubts)
            best = i;
    *path = search->pending[best];
    remove_pending(search, best);
}

/* The ABI has the stack aligned at each call, and so one word off at a return. */
static bool is_misaligned(const struct path *path, int expected)
{
    struct symbolic sp = path->state.registers[UNWIND_SP];
    return sp.symbol == path->call_sp.symbol &&
           ((int64_t)sp.offset - path->call_sp.offset - expected) % 16 != 0;
}

/* Fails for a path that has run past a call that never returns, and into the next function. */
static bool check_alignment(struct path *path, int expected)
{
    if (!is_misaligned(path, expected))
        return true;
    path->doubts |= DOUBT_MISALIGNED;
    return !path->may_have_left && path->calls <= MAX_MISALIGNED_CALLS &&
           !(path->doubts & (DOUBT_SWITCH | DOUBT_TAIL_CALL));
}

static void finish(struct search *search, struct path *path)
{
    struct rule rule;
    if (path->doubts && !path->calls)
        path->call_sp = search->call_sp;
    if (!check_alignment(path, 8) || !emulation_return(&search->emulation, &path->state, &rule))
        return;
    bool from_sp = rule.base == UNWIND_SP && !(rule.flags & RULE_INDIRECT);
    if (rule.offset % 8 || (from_sp && rule.offset < 0))
        return;
    bool keeps_registers = true;
    for (int i = 0; i < RULE_SLOTS; i++)
        keeps_registers &= rule.slots[i].place != RULE_LOST;
    if (path->doubts > DOUBT_CALL || (path->doubts && !keeps_registers))
        rule.flags |= RULE_DOUBTFUL;
    if (search->rule->kind == RULE_NONE || !(rule.flags & RULE_DOUBTFUL))
        *search->rule = rule;
}

/* Cold blocks of unrelated functions lie end to end, and many end in a call that never returns. */
static void jump(struct search *search, struct path path, uintptr_t target)
{
    bool is_tail_call = path.has_popped && !is_misaligned(&path, 8);
    if (path.doubts & DOUBT_CALL && labs((long)(target - path.pc)) > FAR_JUMP && !is_tail_call)
        return;
    path.pc = target;
    defer(search, &path);
}

static void branch(struct search *search, const struct path *path, uintptr_t target)
{
    /* The path deferred last goes first: forward, which is the short way to the end. */
    if (target < path->pc) {
        jump(search, *path, target);
        defer(search, path);
    } else {
        defer(search, path);
        jump(search, *path, target);
    }
}

static void call(struct search *search, struct path *path)
{
    if (!check_alignment(path, 0))
        return;
    path->call_sp = path->state.registers[UNWIND_SP];
    if (!path->doubts ||
        (!path->calls && symbolic_equal(path->call_sp, (struct symbolic){UNWIND_SP, 0})))
        search->call_sp = path->call_sp;
    path->calls++;
    path->doubts |= DOUBT_CALL;
    path->after_call = true;
    path->may_have_left = path->has_popped = false;
    defer(search, path);
}

static void guess_jump(struct search *search, struct path *path)
{
    uint8_t doubts = path->doubts;
    if (!path->has_popped) {
        path->doubts = doubts | DOUBT_SWITCH;
        defer(search, path);
    }
    if (path->has_popped || !doubts) {
        path->doubts = doubts | DOUBT_TAIL_CALL;
        defer(search, path);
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

/* Follows a path to its next change of control. */
static void run(struct search *search, struct path *path)
{
    struct operation operation = {.kind = OPERATION_RETURN};
    while (!(path->doubts & DOUBT_TAIL_CALL) && search->budget) {
        search->budget--;
        operation_decode(search->reader, path->pc, &operation);
        if (!advance(search, path, &operation))
            return;
        if (operation.kind >= OPERATION_CALL)
            break;
    }
    if (operation.kind == OPERATION_RETURN)
        finish(search, path);
    else if (operation.kind < OPERATION_CALL || !visit(search, path->pc))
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

static bool is_settled(const struct search *search)
{
    return search->rule->kind != RULE_NONE && !(search->rule->flags & RULE_DOUBTFUL);
}

void analysis_rule(struct reader *reader, uintptr_t pc, bool after_call, struct rule *rule)
{
    /* The large arrays are left untouched, so that a short search uses little of the stack. */
    struct search search;
    memset(&search, 0, offsetof(struct search, emulation));
    search.reader = reader;
    search.start = pc;
    search.call_sp = SYMBOLIC_UNKNOWN;
    search.budget = MAX_INSTRUCTIONS;
    search.rule = rule;
    *rule = (struct rule){.kind = RULE_NONE};
    struct path path = {.pc = pc, .call_sp = SYMBOLIC_UNKNOWN};
    emulation_init(&search.emulation, &path.state);
    if (after_call)
        call(&search, &path);
    else
        defer(&search, &path);
    while (search.pending_count && search.budget && !is_settled(&search)) {
        resume(&search, &path);
        if (rule->kind != RULE_NONE && path.doubts > DOUBT_CALL)
            break;
        run(&search, &path);
    }
}
