/* Finds the basic blocks and the loops of a function. */
#include "analyzer/base/alloc.h"
#include "analyzer/code/function_cfg.h"

static bool ends_block(const struct operation *operation)
{
    return operation->opcode == OP_BRANCH || operation->opcode == OP_JUMP ||
           operation->opcode == OP_STOP;
}

static uint32_t jump_target(const struct function_cfg *cfg, const struct operation *operation)
{
    return ends_block(operation) && operation->target ? cfg_find(cfg, operation->target) : NO_INDEX;
}

static bool follows_directly(const struct function_cfg *cfg, size_t index)
{
    const struct operation *operation = &cfg->operations[index];
    return index > 0 && operation[-1].address + operation[-1].length == operation->address;
}

static void split_blocks(struct function_cfg *cfg)
{
    AUTO_FREE bool *is_target = xcalloc(cfg->operation_count + 1, sizeof(*is_target));
    for (size_t i = 0; i < cfg->operation_count; i++) {
        uint32_t target = jump_target(cfg, &cfg->operations[i]);
        if (target != NO_INDEX)
            is_target[target] = true;
    }
    size_t capacity = 0;
    for (size_t i = 0; i < cfg->operation_count; i++) {
        if (is_target[i] || !follows_directly(cfg, i) || ends_block(&cfg->operations[i - 1]))
            *ARRAY_PUSH(cfg->blocks, cfg->block_count, capacity) =
                (struct basic_block){.first = i,
                                     .successors = {NO_INDEX, NO_INDEX},
                                     .is_entry = !follows_directly(cfg, i)};
        cfg->blocks[cfg->block_count - 1].count++;
        cfg->operations[i].block = cfg->block_count - 1;
    }
    /* Padding after a jump never runs, so it must not become a predecessor of the next block. */
    for (size_t i = 1; i < cfg->block_count; i++) {
        const struct basic_block *block = &cfg->blocks[i];
        enum opcode before = cfg->operations[block->first - 1].opcode;
        bool is_padding = !is_target[block->first] && (before == OP_JUMP || before == OP_STOP);
        for (size_t k = 0; is_padding && k < block->count; k++)
            is_padding = cfg->operations[block->first + k].opcode == OP_NOTHING;
        if (is_padding)
            cfg->operations[block_last(block)].opcode = OP_STOP;
    }
}

static void link_successors(struct function_cfg *cfg)
{
    for (size_t i = 0; i < cfg->block_count; i++) {
        struct basic_block *block = &cfg->blocks[i];
        const struct operation *last = &cfg->operations[block_last(block)];
        if (last->opcode != OP_JUMP && last->opcode != OP_STOP && i + 1 < cfg->block_count &&
            follows_directly(cfg, block_last(block) + 1))
            block->successors[0] = i + 1;
        uint32_t target = jump_target(cfg, last);
        if (target != NO_INDEX)
            block->successors[1] = cfg->operations[target].block;
    }
}

static void link_predecessors(struct function_cfg *cfg)
{
    struct basic_block *blocks = cfg->blocks;
    for (size_t i = 0; i < 2 * cfg->block_count; i++)
        if (blocks[i / 2].successors[i % 2] != NO_INDEX)
            blocks[blocks[i / 2].successors[i % 2]].first_predecessor++;
    uint32_t total = 0;
    for (size_t i = 0; i < cfg->block_count; i++) {
        uint32_t count = blocks[i].first_predecessor;
        blocks[i].first_predecessor = total;
        total += count;
    }
    cfg->predecessors = xcalloc(total + 1, sizeof(*cfg->predecessors));
    for (size_t i = 0; i < 2 * cfg->block_count; i++) {
        if (blocks[i / 2].successors[i % 2] == NO_INDEX)
            continue;
        struct basic_block *next = &blocks[blocks[i / 2].successors[i % 2]];
        cfg->predecessors[next->first_predecessor + next->predecessor_count++] = i / 2;
    }
}

/* Reverse postorder. Blocks that nothing jumps to are the roots: the entry, cases, handlers. */
static void order_blocks(struct function_cfg *cfg)
{
    size_t count = cfg->block_count;
    AUTO_FREE uint32_t *path = xcalloc(count + 1, sizeof(*path));
    AUTO_FREE uint8_t *visits = xcalloc(count + 1, sizeof(*visits));
    cfg->order = xcalloc(count + 1, sizeof(*cfg->order));
    size_t rank = count;
    for (size_t attempt = 0; attempt < 2 * count; attempt++) {
        uint32_t root = attempt % count;
        if (visits[root] || (attempt < count && cfg->blocks[root].predecessor_count))
            continue;
        size_t depth = 0;
        path[depth++] = root;
        visits[root] = 1;
        while (depth) {
            uint32_t block = path[depth - 1];
            if (visits[block] > 2) {
                cfg->order[--rank] = block;
                cfg->blocks[block].rank = rank;
                depth--;
                continue;
            }
            uint32_t next = cfg->blocks[block].successors[2 - visits[block]++];
            if (next != NO_INDEX && !visits[next]) {
                visits[next] = 1;
                path[depth++] = next;
            }
        }
    }
}

void cfg_find_blocks(struct function_cfg *cfg)
{
    split_blocks(cfg);
    link_successors(cfg);
    link_predecessors(cfg);
    order_blocks(cfg);
}

/* Adds a block to the newest loop, or else nests there the outermost loop that contains it. */
static void add_to_newest_loop(struct function_cfg *cfg, uint32_t index)
{
    uint32_t newest = cfg->loop_count - 1;
    struct basic_block *block = &cfg->blocks[index];
    if (!block->loop)
        block->loop = newest;
    uint32_t outermost = block->loop;
    while (cfg->loops[outermost].parent)
        outermost = cfg->loops[outermost].parent;
    if (outermost != newest)
        cfg->loops[outermost].parent = newest;
    for (size_t i = 0; i < block->count; i++)
        cfg->loops[newest].changed |= cfg->operations[block->first + i].clobbers;
}

/* Walks backwards from the back edges to the header. `marks` has the last loop to visit a block. */
static void collect_body(struct function_cfg *cfg, uint32_t header, uint32_t *marks,
                         uint32_t *pending)
{
    uint32_t loop = cfg->loop_count - 1;
    size_t count = 0;
    pending[count++] = header;
    marks[header] = loop;
    while (count) {
        uint32_t index = pending[--count];
        const struct basic_block *block = &cfg->blocks[index];
        add_to_newest_loop(cfg, index);
        for (size_t i = 0; i < block->predecessor_count; i++) {
            uint32_t before = cfg->predecessors[block->first_predecessor + i];
            if (marks[before] != loop && cfg->blocks[before].rank > cfg->blocks[header].rank) {
                marks[before] = loop;
                pending[count++] = before;
            }
        }
    }
}

void cfg_find_loops(struct function_cfg *cfg)
{
    AUTO_FREE uint32_t *marks = xcalloc(cfg->block_count + 1, sizeof(*marks));
    AUTO_FREE uint32_t *pending = xcalloc(cfg->block_count + 1, sizeof(*pending));
    size_t capacity = 0;
    ARRAY_PUSH(cfg->loops, cfg->loop_count, capacity)->header = NO_INDEX;
    /* An inner loop's header has the higher rank, so it is found first. */
    for (size_t rank = cfg->block_count; rank-- > 0;) {
        uint32_t header = cfg->order[rank];
        struct basic_block *block = &cfg->blocks[header];
        uint32_t latch = NO_INDEX;
        for (size_t i = 0; i < block->predecessor_count; i++)
            if (cfg->blocks[cfg->predecessors[block->first_predecessor + i]].rank >= rank)
                latch = cfg->predecessors[block->first_predecessor + i];
        if (latch == NO_INDEX)
            continue;
        *ARRAY_PUSH(cfg->loops, cfg->loop_count, capacity) =
            (struct loop){.header = header, .latch = latch};
        block->is_header = true;
        collect_body(cfg, header, marks, pending);
    }
}
