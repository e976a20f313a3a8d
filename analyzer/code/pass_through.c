#include "analyzer/code/pass_through.h"

enum {
    MAX_DEPTH = 6
};

/* Whether a term is arithmetic on the term `source`, or on any argument if `source` is 0. */
static bool comes_from(const struct function_cfg *cfg, uint32_t index, uint32_t source, int depth)
{
    const struct term *term = &cfg->terms[index];
    if (!index || depth > MAX_DEPTH)
        return false;
    if (source ? index == source : term->kind == TERM_ENTRY)
        return source || term->constant != cfg->arch->stack_pointer;
    switch (term->kind) {
    case TERM_PHI:
    case TERM_LOOP_PHI:
        for (uint32_t i = 0; i < term->b; i++) {
            if (comes_from(cfg, cfg->inputs[term->a + i], source, depth + 1))
                return true;
        }
        return false;
    case TERM_COPY:
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_MASK:
    case TERM_OTHER:
        return comes_from(cfg, term->a, source, depth + 1) ||
               comes_from(cfg, term->b, source, depth + 1);
    default:
        return false;
    }
}

static uint32_t term_before(const struct function_cfg *cfg, uint32_t operation, uint8_t storage)
{
    uint32_t terms[STORAGE_COUNT];
    cfg_terms_before(cfg, operation, terms);
    return terms[storage];
}

/* The size is the first argument, or the second in calloc(1, size) and mmap(NULL, size, ...). */
static bool takes_size_from_caller(const struct function_cfg *cfg, uint32_t call)
{
    uint32_t first = term_before(cfg, call, cfg->arch->arguments[0]);
    const struct term *term = &cfg->terms[first];
    if (term->kind == TERM_COPY)
        term = &cfg->terms[term->a];
    bool is_second = term->kind == TERM_CONSTANT && term->constant <= 1;
    return comes_from(cfg, is_second ? term_before(cfg, call, cfg->arch->arguments[1]) : first, 0,
                      0);
}

/* The term for the result of a call, or 0. */
static uint32_t result_of(const struct function_cfg *cfg, uint32_t call)
{
    const struct operation *calling = &cfg->operations[call];
    if (calling->opcode != OP_CALL || calling->is_expanded ||
        calling->result.kind != OPERAND_STORAGE || call + 1 == cfg->operation_count ||
        cfg->operations[call + 1].block != calling->block)
        return 0;
    return term_before(cfg, call + 1, calling->result.storage);
}

bool cfg_returns_block(const struct function_cfg *cfg, uint32_t call)
{
    uint32_t block = result_of(cfg, call);
    uint8_t storage = cfg->operations[call].result.storage;
    for (uint32_t i = 0; block && i < cfg->operation_count; i++) {
        if (cfg->operations[i].returns && comes_from(cfg, term_before(cfg, i, storage), block, 0))
            return true;
    }
    return false;
}

static bool fills_block(const struct function_cfg *cfg, uint32_t call)
{
    uint32_t block = result_of(cfg, call);
    bool is_written = false;
    for (uint32_t i = 0; i < cfg->operation_count; i++) {
        const struct operation *operation = &cfg->operations[i];
        is_written |= operation->memory.is_written && comes_from(cfg, operation->access, block, 0);
        /* An allocator may keep the size in a header, and return the address after that. */
        if (operation->opcode == OP_ADD && !cfg_loop_of(cfg, i) &&
            operation->a.kind == OPERAND_STORAGE &&
            operation->a.storage == cfg->operations[call].result.storage &&
            operation->b.kind == OPERAND_CONSTANT &&
            term_before(cfg, i, operation->a.storage) == block && cfg->loop_count <= 1)
            return false;
    }
    return is_written;
}

bool cfg_passes_block_on(const struct function_cfg *cfg, uint32_t call)
{
    return takes_size_from_caller(cfg, call) &&
           (cfg->operations[call].opcode == OP_JUMP ||
            (cfg_returns_block(cfg, call) && !fills_block(cfg, call)));
}
