#include "analyzer/code/strided_access.h"

#include "analyzer/base/alloc.h"

enum {
    /* A loop this short is a kernel or a tile: what it touches is still cached the next time. */
    SHORT_LOOP = 128,
    SHORT_NEST = 8192,
    /* The taps of a stencil are fewer than this, and the side of a grid is not. */
    GRID_SIDE = 32,
    /* A compiler that vectorizes the outer loop makes tiles too, of up to this many rows. */
    UNROLLED_ROWS = 4,
    MAX_UNROLLING = 32,
    MAX_PIECES = 256,
    /* Accesses more than this many steps apart are taken to be in different arrays. */
    SAME_ARRAY_STEPS = 32,
    /* Stands in for the distance between rows, which the code does not show. */
    ROW_STEP = 4096,
};

/* The bytes that one iteration touches, by their offset within a step. */
struct piece {
    uint64_t start;
    uint64_t end;
};

struct footprint {
    struct eval_context *eval;
    const struct loop_facts *facts;
    struct loop_level level;
    struct iteration_delta delta;
    uint64_t step;
    int64_t origin;
    struct piece pieces[MAX_PIECES];
    size_t count;
    bool is_unbounded; /* a callee or an inner loop may touch any amount more */
};

static uint64_t loop_length(const struct loop_facts *facts, const struct eval_context *eval,
                            struct loop_level level)
{
    return id_map_find(&facts->iterations, (uintptr_t)eval->frames[level.frame].cfg, level.loop);
}

void loop_facts_observe(struct loop_facts *facts, struct eval_context *eval)
{
    struct loop_level level;
    bool has_level = level_first(eval, (struct eval_ref){0, eval->frames[0].operation}, &level);
    for (; has_level; has_level = level_next(eval, &level)) {
        uint64_t left;
        if (level_iterations_left(eval, level, &left) && left <= UINT32_MAX &&
            left > loop_length(facts, eval, level))
            id_map_put(&facts->iterations, (uintptr_t)eval->frames[level.frame].cfg, level.loop,
                       left);
    }
}

void loop_facts_add_busy_call(struct loop_facts *facts, const struct module *module,
                              uint64_t address)
{
    id_map_put(&facts->busy_calls, address, module->id, 1);
}

void loop_facts_deinit(struct loop_facts *facts)
{
    id_map_deinit(&facts->busy_calls);
    id_map_deinit(&facts->iterations);
}

static bool has_same_delta(struct footprint *footprint, struct eval_ref term, int64_t *offset)
{
    struct iteration_delta delta = iteration_delta_of(footprint->eval, footprint->level, term);
    if (!delta.is_known || delta.bytes != footprint->delta.bytes ||
        !delta.row.index != !footprint->delta.row.index)
        return false;
    __builtin_sub_overflow(eval_assumed_value(footprint->eval, term), footprint->origin, offset);
    return true;
}

static bool is_same_array(const struct footprint *footprint, int64_t offset)
{
    return magnitude(offset) / SAME_ARRAY_STEPS <= footprint->step;
}

/* The span of bytes that an access covers in the loops nested in the level; 0 if unknown. */
static uint64_t run_length(struct footprint *footprint, struct eval_ref access)
{
    struct eval_context *eval = footprint->eval;
    uint64_t length = eval_operation(eval, access)->memory.size;
    struct loop_level inner;
    for (bool has_level = level_first(eval, access, &inner); has_level;
         has_level = level_next(eval, &inner)) {
        if (inner.frame == footprint->level.frame && inner.loop == footprint->level.loop)
            return length;
        struct iteration_delta delta = iteration_delta_of(eval, inner, eval_access(eval, access));
        uint64_t iterations = loop_length(footprint->facts, eval, inner);
        uint64_t step = magnitude(delta.bytes);
        if (!delta.is_known || (step && !iterations))
            return 0;
        if (step && !delta.row.index && step < footprint->step)
            length += step * (iterations - 1);
    }
    return 0;
}

/* Whether a loop inside the level, other than the sample's own, gives the access a smaller stride.
 */
static bool has_inner_stride(struct footprint *footprint, struct eval_ref access)
{
    struct eval_context *eval = footprint->eval;
    const struct eval_frame *frame = &eval->frames[access.frame];
    struct loop_level inner = {access.frame, cfg_loop_of(frame->cfg, access.index)};
    if (!inner.loop ||
        cfg_loop_contains(frame->cfg, inner.loop, frame->cfg->operations[frame->operation].block))
        return false;
    struct iteration_delta delta = iteration_delta_of(eval, inner, eval_access(eval, access));
    return delta.is_known && delta.bytes && magnitude(delta.bytes) < footprint->step;
}

static void add_piece(struct footprint *footprint, uint64_t start, uint64_t end)
{
    footprint->is_unbounded |= footprint->count == MAX_PIECES;
    if (!footprint->is_unbounded)
        footprint->pieces[footprint->count++] = (struct piece){start, end};
}

static void add_access(struct footprint *footprint, struct eval_ref access)
{
    int64_t offset;
    struct eval_ref address = eval_access(footprint->eval, access);
    if (!has_same_delta(footprint, address, &offset)) {
        footprint->is_unbounded |=
            !iteration_delta_of(footprint->eval, footprint->level, address).is_known &&
            has_inner_stride(footprint, access);
        return;
    }
    uint64_t length = run_length(footprint, access);
    footprint->is_unbounded |= length == 0 || length >= footprint->step;
    /* Outside an inner loop its variable is unknown, so it may still be in the same row. */
    if (!is_same_array(footprint, offset)) {
        footprint->is_unbounded |= length >= CACHE_LINE && has_inner_stride(footprint, access);
        return;
    }
    int64_t step = (int64_t)footprint->step;
    uint64_t start = (offset % step + step) % step;
    uint64_t end = start + length;
    add_piece(footprint, start, end < footprint->step ? end : footprint->step);
    if (end > footprint->step)
        add_piece(footprint, 0, end - footprint->step);
}

/* A callee that is handed the element may use all of it, unless it takes next to no time. */
static void add_call(struct footprint *footprint, struct eval_ref call)
{
    const struct eval_frame *frame = &footprint->eval->frames[call.frame];
    const struct operation *operation = eval_operation(footprint->eval, call);
    if ((call.frame > 0 && call.index == frame->operation) ||
        !id_map_find(&footprint->facts->busy_calls, operation->address + operation->length - 1,
                     frame->cfg->module->id))
        return;
    uint32_t held[STORAGE_COUNT];
    cfg_terms_before(frame->cfg, call.index, held);
    const struct arch *arch = frame->cfg->arch;
    for (size_t i = 0; i < ARRAY_LENGTH(arch->arguments); i++) {
        int64_t offset;
        if (has_same_delta(footprint, ref_sibling(call, held[arch->arguments[i]]), &offset))
            footprint->is_unbounded |= is_same_array(footprint, offset);
    }
}

static void add_frame(struct footprint *footprint, uint32_t frame)
{
    const struct function_cfg *cfg = footprint->eval->frames[frame].cfg;
    for (uint32_t i = 0; i < cfg->operation_count && !footprint->is_unbounded; i++) {
        const struct operation *operation = &cfg->operations[i];
        if (frame == footprint->level.frame &&
            !cfg_loop_contains(cfg, footprint->level.loop, operation->block))
            continue;
        if (operation->access)
            add_access(footprint, (struct eval_ref){frame, i});
        if (operation->opcode == OP_CALL && !operation->is_expanded)
            add_call(footprint, (struct eval_ref){frame, i});
    }
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return COMPARE(a->start, b->start);
}

/* Joins the pieces that touch, and returns their bytes. */
static uint64_t join_pieces(struct footprint *footprint)
{
    struct piece *pieces = footprint->pieces;
    qsort(pieces, footprint->count, sizeof(*pieces), compare_pieces);
    size_t kept = 0;
    for (size_t i = 0; i < footprint->count; i++) {
        if (kept == 0 || pieces[i].start > pieces[kept - 1].end)
            pieces[kept++] = pieces[i];
        else if (pieces[i].end > pieces[kept - 1].end)
            pieces[kept - 1].end = pieces[i].end;
    }
    footprint->count = kept;
    uint64_t bytes = 0;
    for (size_t i = 0; i < kept; i++)
        bytes += pieces[i].end - pieces[i].start;
    return bytes;
}

static bool touches(const struct footprint *footprint, uint64_t offset)
{
    offset %= footprint->step;
    for (size_t i = 0; i < footprint->count; i++)
        if (offset >= footprint->pieces[i].start && offset < footprint->pieces[i].end)
            return true;
    return false;
}

/* An unrolled loop touches the same pattern several times in a step, at equal distances. */
static uint64_t find_unrolling(const struct footprint *footprint)
{
    for (uint64_t times = MAX_UNROLLING; times > 1; times--) {
        uint64_t shift = footprint->step / times;
        bool repeats = footprint->step % times == 0;
        for (size_t i = 0; repeats && i < footprint->count; i++) {
            struct piece piece = footprint->pieces[i];
            /* The first lane of a vector may be filled by a wider load than the others. */
            bool is_lane = piece.end - piece.start <= sizeof(uint32_t);
            repeats = touches(footprint, piece.start + shift) &&
                      (is_lane || touches(footprint, piece.end - 1 + shift));
        }
        if (repeats)
            return times;
    }
    return 1;
}

/* Fills in what one loop does with the access. False where that cannot be known. */
static bool measure_level(struct eval_context *eval, const struct loop_facts *facts,
                          struct eval_ref access, struct strided_access *strided)
{
    struct footprint footprint = {
        .eval = eval,
        .facts = facts,
        .level = strided->level,
        .delta = strided->delta,
        .step = strided->delta.row.index ? ROW_STEP : magnitude(strided->delta.bytes),
        .origin = eval_assumed_value(eval, eval_access(eval, access)),
    };
    if (footprint.step > INT32_MAX)
        return false;
    for (uint32_t frame = access.frame; frame <= strided->level.frame; frame++)
        add_frame(&footprint, frame);
    if (footprint.is_unbounded)
        return false;
    uint64_t bytes = join_pieces(&footprint);
    uint64_t times = strided->delta.row.index ? 1 : find_unrolling(&footprint);
    strided->used = bytes / times;
    /* Each lane of a gather is a step of the source's loop. */
    uint8_t lanes = eval_operation(eval, access)->memory.lanes;
    times *= lanes ? lanes : 1;
    strided->stride = strided->delta.row.index ? 0 : footprint.step / times;
    strided->steps *= times;
    strided->at_once = times;
    return true;
}

/* If an outer loop has a small stride, only that many bytes of each step are new. */
static void apply_outer_stride(struct eval_context *eval, struct eval_ref access,
                               struct strided_access *strided)
{
    for (struct loop_level outer = strided->level; level_next(eval, &outer);) {
        struct iteration_delta delta = iteration_delta_of(eval, outer, eval_access(eval, access));
        uint64_t step = magnitude(delta.bytes);
        if (delta.is_known && !delta.row.index && step && step < CACHE_LINE) {
            strided->outer_step = step;
            if (step < strided->used && strided->used >= CACHE_LINE / 4)
                strided->used = step;
            return;
        }
    }
}

/* `inner_rows` is the trip count of a short inner loop with a large stride. */
static bool is_wasteful(const struct strided_access *strided, uint64_t inner_rows)
{
    if (strided->delta.row.index)
        return strided->used < CACHE_LINE;
    /* Tiled loops (over 4 rows of at least half a cache line) are not reported. */
    if ((strided->at_once > UNROLLED_ROWS || inner_rows > UNROLLED_ROWS) &&
        strided->outer_step >= CACHE_LINE / 2)
        return false;
    /* Tiles and strips read whole cache lines, so that is reported only for a far larger struct. */
    if (strided->used >= CACHE_LINE)
        return !strided->delta.is_variable && strided->used <= MAX_USED_BYTES &&
               strided->used * 4 <= strided->stride;
    return strided->stride >= 2 * CACHE_LINE ||
           (strided->stride >= CACHE_LINE && strided->used * 4 <= strided->stride);
}

bool strided_access_find(struct eval_context *eval, const struct loop_facts *facts,
                         struct eval_ref access, struct strided_access *strided)
{
    struct loop_level level;
    uint64_t lines = 1; /* that the short loops so far touch before they use one again */
    uint64_t inner_stride = 0;
    uint64_t inner_rows = 0;
    for (bool has_level = level_first(eval, access, &level); has_level;
         has_level = level_next(eval, &level)) {
        *strided = (struct strided_access){
            .level = level,
            .delta = iteration_delta_of(eval, level, eval_access(eval, access)),
            .steps = loop_length(facts, eval, level)};
        bool is_large_stride =
            strided->delta.row.index || magnitude(strided->delta.bytes) >= CACHE_LINE;
        if (!strided->delta.is_known ||
            (is_large_stride && !measure_level(eval, facts, access, strided)))
            return false;
        lines = is_large_stride ? lines * strided->steps : 1;
        if (!is_large_stride || (!inner_stride && strided->steps >= GRID_SIDE))
            inner_stride = strided->stride;
        if (strided->steps && strided->steps <= SHORT_LOOP && lines <= SHORT_NEST) {
            inner_rows = is_large_stride ? strided->steps : inner_rows;
            continue;
        }
        strided->inner_stride = inner_stride > strided->stride ? inner_stride : strided->stride;
        strided->lines = lines;
        if (!is_large_stride)
            return false;
        apply_outer_stride(eval, access, strided);
        return is_wasteful(strided, inner_rows);
    }
    return false;
}
