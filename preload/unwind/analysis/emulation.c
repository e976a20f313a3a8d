#include "preload/unwind/analysis/emulation.h"

enum {
    /* Stores that only move data may fill this much, which leaves room for pushes. */
    PLAIN_STORES = EMULATION_STORES / 2,
};

void emulation_init(struct emulation *emulation, struct emulated_state *state)
{
    emulation->symbols.count = emulation->store_count = state->last_store = 0;
    for (uint32_t number = 0; number < SYMBOL_FIRST_DERIVED; number++)
        state->registers[number] = (struct symbolic){number, 0};
}

static const struct emulated_store *find_store(const struct emulation *emulation,
                                               const struct emulated_state *state,
                                               struct symbolic address)
{
    for (uint32_t i = state->last_store; i; i = emulation->stores[i - 1].previous)
        if (symbolic_equal(emulation->stores[i - 1].address, address))
            return &emulation->stores[i - 1];
    return NULL;
}

static struct symbolic load(struct emulation *emulation, const struct emulated_state *state,
                            struct symbolic address)
{
    const struct emulated_store *found = find_store(emulation, state, address);
    return found ? found->value : symbolic_load(&emulation->symbols, address);
}

static bool store(struct emulation *emulation, struct emulated_state *state,
                  struct symbolic address, struct symbolic value)
{
    const struct emulated_store *found = find_store(emulation, state, address);
    if (address.symbol == SYMBOL_UNKNOWN || (found && symbolic_equal(found->value, value)))
        return true;
    if (emulation->store_count == EMULATION_STORES)
        return false;
    emulation->stores[emulation->store_count++] =
        (struct emulated_store){address, value, state->last_store};
    state->last_store = emulation->store_count;
    return true;
}

static struct symbolic value_of(const struct emulated_state *state, uint8_t number)
{
    return number == OPERAND_NONE ? SYMBOLIC_UNKNOWN : state->registers[number];
}

static bool is_preserved(uint8_t number)
{
    return ARCH_CALL_PRESERVED >> number & 1;
}

static void assign(struct emulated_state *state, uint8_t number, struct symbolic value)
{
    if (number != OPERAND_NONE)
        state->registers[number] = value;
}

/* Space is limited, so only stores that might save one of the caller's registers are tracked. */
static bool store_if_needed(struct emulation *emulation, struct emulated_state *state,
                            struct symbolic address, uint8_t number)
{
    struct symbolic value = value_of(state, number);
    /* Such a store does the work of a push, so even an unknown value must hide the old word. */
    if (ARCH_HAS_LINK_REGISTER && (number == ARCH_LINK_REGISTER || number == UNWIND_FP))
        return store(emulation, state, address, value);
    bool may_be_saved = value.symbol < SYMBOL_LIMIT && emulation->store_count < PLAIN_STORES &&
                        (address.symbol == state->registers[UNWIND_SP].symbol ||
                         address.symbol == state->registers[UNWIND_FP].symbol);
    return (!may_be_saved && !find_store(emulation, state, address)) ||
           store(emulation, state, address, value);
}

static void pop(struct emulation *emulation, struct emulated_state *state, uint8_t number)
{
    struct symbolic top = state->registers[UNWIND_SP];
    state->registers[UNWIND_SP] = symbolic_add(top, 8);
    if (number != OPERAND_NONE)
        state->registers[number] = load(emulation, state, top);
}

static void load_if_needed(struct emulation *emulation, struct emulated_state *state,
                           struct symbolic address, uint8_t base, uint8_t number)
{
    if (number != OPERAND_NONE)
        state->registers[number] = is_preserved(number) || base == UNWIND_SP || base == UNWIND_FP
                                       ? load(emulation, state, address)
                                       : SYMBOLIC_UNKNOWN;
}

static struct symbolic sum_of_registers(const struct emulated_state *state,
                                        const struct operation *operation)
{
    struct symbolic amount = value_of(state, operation->second);
    return amount.symbol == SYMBOL_CONSTANT
               ? symbolic_add(value_of(state, operation->base), amount.offset * operation->offset)
               : SYMBOLIC_UNKNOWN;
}

static void clobber(struct emulated_state *state, register_set registers)
{
    for (int number = 0; number < SYMBOL_FIRST_DERIVED && registers >> number; number++)
        if (registers >> number & 1)
            state->registers[number] = SYMBOLIC_UNKNOWN;
}

bool emulation_apply(struct emulation *emulation, struct emulated_state *state,
                     const struct operation *operation)
{
    struct symbolic *registers = state->registers;
    struct symbolic value = value_of(state, operation->value);
    struct symbolic base = value_of(state, operation->base);
    struct symbolic address = symbolic_add(base, operation->offset);
    switch (operation->kind) {
    case OPERATION_SWAP:
        registers[operation->base] = value;
        registers[operation->value] = address;
        break;
    case OPERATION_ADD:
        registers[operation->value] = operation->base == OPERAND_NONE
                                          ? symbolic_add(SYMBOLIC_ZERO, operation->offset)
                                          : address;
        break;
    case OPERATION_ADD_REGISTER:
        registers[operation->value] = sum_of_registers(state, operation);
        break;
    case OPERATION_LOAD:
        load_if_needed(emulation, state, address, operation->base, operation->value);
        load_if_needed(emulation, state, symbolic_add(address, 8), operation->base,
                       operation->second);
        break;
    case OPERATION_STORE:
        if (!store_if_needed(emulation, state, address, operation->value) ||
            (operation->second != OPERAND_NONE &&
             !store_if_needed(emulation, state, symbolic_add(address, 8), operation->second)))
            return false;
        break;
    case OPERATION_RETURN:
        assign(state, ARCH_LINK_REGISTER, value);
        break;
    case OPERATION_PUSH:
        registers[UNWIND_SP] = symbolic_add(registers[UNWIND_SP], -8);
        return store(emulation, state, registers[UNWIND_SP], value);
    case OPERATION_LEAVE:
        registers[UNWIND_SP] = registers[UNWIND_FP];
        pop(emulation, state, UNWIND_FP);
        break;
    case OPERATION_POP:
        pop(emulation, state, operation->value);
        break;
    case OPERATION_CALL:
        clobber(state, ~(register_set)ARCH_CALL_PRESERVED);
        break;
    default:
        clobber(state, operation->clobbers);
    }
    if (operation->writeback)
        registers[operation->base] = symbolic_add(base, operation->writeback);
    /* After a realignment, what is stored on the stack must still be found again. */
    if (registers[UNWIND_SP].symbol >= SYMBOL_LIMIT)
        registers[UNWIND_SP] = symbolic_fresh(&emulation->symbols);
    return true;
}

void emulation_forget_link(struct emulated_state *state)
{
    assign(state, ARCH_LINK_REGISTER, SYMBOLIC_UNKNOWN);
}

bool emulation_return(struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule)
{
    struct symbolic top = state->registers[UNWIND_SP], values[RULE_SLOTS];
    for (int i = 0; i < RULE_SLOTS; i++)
        values[i] = value_of(state, rule_registers[i]);
    values[RULE_SLOT_PC] =
        ARCH_HAS_LINK_REGISTER ? value_of(state, ARCH_LINK_REGISTER) : load(emulation, state, top);
    return symbolic_to_rule(&emulation->symbols, symbolic_add(top, ARCH_CALL_PUSH_BYTES), values,
                            rule);
}

bool emulation_compose(struct emulation *emulation, const struct emulated_state *state,
                       const struct rule *later, struct rule *rule)
{
    struct symbolic cfa = symbolic_add(state->registers[later->base], later->offset);
    if (later->flags & RULE_INDIRECT)
        cfa = symbolic_add(load(emulation, state, cfa), later->addend);
    struct symbolic values[RULE_SLOTS];
    for (int i = 0; i < RULE_SLOTS; i++) {
        struct rule_slot slot = later->slots[i];
        struct symbolic start =
            slot.place == RULE_AT_CFA ? cfa : state->registers[rule_slot_base(later, slot)];
        values[i] = slot.place < RULE_AT_CFA ? state->registers[slot.place]
                    : slot.place == RULE_LOST
                        ? SYMBOLIC_UNKNOWN
                        : load(emulation, state, symbolic_add(start, slot.words * 8L));
    }
    return symbolic_to_rule(&emulation->symbols, cfa, values, rule);
}

/* Where the value that a register had at the start is now, given the CFA of the present frame. */
static struct symbolic find_saved(const struct emulation *emulation,
                                  const struct emulated_state *state, uint8_t number,
                                  struct symbolic cfa, struct symbolic_table *present)
{
    number = number == UNWIND_PC ? ARCH_LINK_REGISTER : number;
    struct symbolic original = {number, 0}, place = SYMBOLIC_UNKNOWN;
    if (number == UNWIND_PC)
        return symbolic_load(present, symbolic_add(cfa, -ARCH_CALL_PUSH_BYTES));
    /* The list ends with the earliest store, which is the prologue's. */
    for (uint32_t i = state->last_store; i; i = emulation->stores[i - 1].previous) {
        const struct emulated_store *saved = &emulation->stores[i - 1];
        if (symbolic_equal(saved->value, original) && saved->address.symbol == UNWIND_SP)
            place = symbolic_add(cfa, (int64_t)saved->address.offset - ARCH_CALL_PUSH_BYTES);
    }
    if (place.symbol == SYMBOL_UNKNOWN && symbolic_equal(state->registers[number], original))
        return original;
    return symbolic_load(present, place);
}

bool emulation_arrive(const struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule)
{
    uint8_t base = state->registers[UNWIND_SP].symbol == UNWIND_SP ? UNWIND_SP : UNWIND_FP;
    struct symbolic anchor = state->registers[base], values[RULE_SLOTS];
    if (anchor.symbol != UNWIND_SP || anchor.offset >= 0)
        return false;
    struct symbolic cfa =
        symbolic_add((struct symbolic){base, ARCH_CALL_PUSH_BYTES}, -(int64_t)anchor.offset);
    struct symbolic_table present;
    present.count = 0;
    for (int i = 0; i < RULE_SLOTS; i++)
        values[i] = find_saved(emulation, state, rule_registers[i], cfa, &present);
    return symbolic_to_rule(&present, cfa, values, rule);
}
