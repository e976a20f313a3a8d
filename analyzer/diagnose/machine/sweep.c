#include "analyzer/diagnose/machine/sweep.h"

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
    struct scene *scene;
    const struct loop_facts *facts;
    struct level level;
    struct motion motion;
    uint64_t step;
    int64_t origin;
    struct piece pieces[MAX_PIECES];
    size_t count;
    bool is_open; /* a callee or an inner loop may touch any amount more */
};

static uint64_t loop_length(const struct loop_facts *facts, const struct scene *scene,
                            struct level level)
{
    return id_map_find(&facts->iterations, (uintptr_t)scene->frames[level.frame].routine,
                       level.loop);
}

void loop_facts_observe(struct loop_facts *facts, struct scene *scene)
{
    struct level level;
    bool has_level = level_first(scene, (struct scene_ref){0, scene->frames[0].operation}, &level);
    for (; has_level; has_level = level_next(scene, &level)) {
        uint64_t left;
        if (level_iterations_left(scene, level, &left) && left <= UINT32_MAX &&
            left > loop_length(facts, scene, level))
            id_map_put(&facts->iterations, (uintptr_t)scene->frames[level.frame].routine,
                       level.loop, left);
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

static bool moves_alike(struct footprint *footprint, struct scene_ref term, int64_t *offset)
{
    struct motion motion = motion_of(footprint->scene, footprint->level, term);
    if (!motion.is_known || motion.bytes != footprint->motion.bytes ||
        !motion.row.index != !footprint->motion.row.index)
        return false;
    __builtin_sub_overflow(scene_assumed_value(footprint->scene, term), footprint->origin, offset);
    return true;
}

static bool is_same_array(const struct footprint *footprint, int64_t offset)
{
    return magnitude(offset) / SAME_ARRAY_STEPS <= footprint->step;
}

/* The run of bytes that an access covers through the loops inside the level; 0 if unknown. */
static uint64_t run_length(struct footprint *footprint, struct scene_ref access)
{
    struct scene *scene = footprint->scene;
    uint64_t length = scene_operation(scene, access)->memory.size;
    struct level inner;
    for (bool has_level = level_first(scene, access, &inner); has_level;
         has_level = level_next(scene, &inner)) {
        if (inner.frame == footprint->level.frame && inner.loop == footprint->level.loop)
            return length;
        struct motion motion = motion_of(scene, inner, scene_access(scene, access));
        uint64_t iterations = loop_length(footprint->facts, scene, inner);
        uint64_t step = magnitude(motion.bytes);
        if (!motion.is_known || (step && !iterations))
            return 0;
        if (step && !motion.row.index && step < footprint->step)
            length += step * (iterations - 1);
    }
    return 0;
}

/* Whether a loop inside the level, other than the sample's own, moves the access along memory. */
static bool runs_along(struct footprint *footprint, struct scene_ref access)
{
    struct scene *scene = footprint->scene;
    const struct scene_frame *frame = &scene->frames[access.frame];
    struct level inner = {access.frame, routine_loop_of(frame->routine, access.index)};
    if (!inner.loop || routine_loop_holds(frame->routine, inner.loop,
                                          frame->routine->operations[frame->operation].block))
        return false;
    struct motion motion = motion_of(scene, inner, scene_access(scene, access));
    return motion.is_known && motion.bytes && magnitude(motion.bytes) < footprint->step;
}

static void add_piece(struct footprint *footprint, uint64_t start, uint64_t end)
{
    footprint->is_open |= footprint->count == MAX_PIECES;
    if (!footprint->is_open)
        footprint->pieces[footprint->count++] = (struct piece){start, end};
}

static void add_access(struct footprint *footprint, struct scene_ref access)
{
    int64_t offset;
    struct scene_ref address = scene_access(footprint->scene, access);
    if (!moves_alike(footprint, address, &offset)) {
        footprint->is_open |= !motion_of(footprint->scene, footprint->level, address).is_known &&
                              runs_along(footprint, access);
        return;
    }
    uint64_t length = run_length(footprint, access);
    footprint->is_open |= length == 0 || length >= footprint->step;
    /* Outside an inner loop its variable is unknown, so its row may be ours all the same. */
    if (!is_same_array(footprint, offset)) {
        footprint->is_open |= length >= CACHE_LINE && runs_along(footprint, access);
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
static void add_call(struct footprint *footprint, struct scene_ref call)
{
    const struct scene_frame *frame = &footprint->scene->frames[call.frame];
    const struct operation *operation = scene_operation(footprint->scene, call);
    if ((call.frame > 0 && call.index == frame->operation) ||
        !id_map_find(&footprint->facts->busy_calls, operation->address + operation->length - 1,
                     frame->routine->module->id))
        return;
    uint32_t held[HOLDER_COUNT];
    routine_terms_before(frame->routine, call.index, held);
    const uint32_t arguments[] = {held[HOLDER_FIRST_ARGUMENT], held[HOLDER_SECOND_ARGUMENT]};
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++) {
        int64_t offset;
        if (moves_alike(footprint, ref_beside(call, arguments[i]), &offset))
            footprint->is_open |= is_same_array(footprint, offset);
    }
}

static void add_frame(struct footprint *footprint, uint32_t frame)
{
    const struct routine *routine = footprint->scene->frames[frame].routine;
    for (uint32_t i = 0; i < routine->operation_count && !footprint->is_open; i++) {
        const struct operation *operation = &routine->operations[i];
        if (frame == footprint->level.frame &&
            !routine_loop_holds(routine, footprint->level.loop, operation->block))
            continue;
        if (operation->access)
            add_access(footprint, (struct scene_ref){frame, i});
        if (operation->opcode == OP_CALL && !operation->is_expanded)
            add_call(footprint, (struct scene_ref){frame, i});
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
static bool measure_level(struct scene *scene, const struct loop_facts *facts,
                          struct scene_ref access, struct sweep *sweep)
{
    struct footprint footprint = {
        .scene = scene,
        .facts = facts,
        .level = sweep->level,
        .motion = sweep->motion,
        .step = sweep->motion.row.index ? ROW_STEP : magnitude(sweep->motion.bytes),
        .origin = scene_assumed_value(scene, scene_access(scene, access)),
    };
    if (footprint.step > INT32_MAX)
        return false;
    for (uint32_t frame = access.frame; frame <= sweep->level.frame; frame++)
        add_frame(&footprint, frame);
    if (footprint.is_open)
        return false;
    uint64_t bytes = join_pieces(&footprint);
    uint64_t times = sweep->motion.row.index ? 1 : find_unrolling(&footprint);
    sweep->used = bytes / times;
    /* Each lane of a gather is a step of the source's loop. */
    uint8_t lanes = scene_operation(scene, access)->memory.lanes;
    times *= lanes ? lanes : 1;
    sweep->stride = sweep->motion.row.index ? 0 : footprint.step / times;
    sweep->steps *= times;
    sweep->at_once = times;
    return true;
}

/* Where a loop further out moves a little at a time, only that much of a step is new. */
static void look_outwards(struct scene *scene, struct scene_ref access, struct sweep *sweep)
{
    for (struct level outer = sweep->level; level_next(scene, &outer);) {
        struct motion motion = motion_of(scene, outer, scene_access(scene, access));
        uint64_t step = magnitude(motion.bytes);
        if (motion.is_known && !motion.row.index && step && step < CACHE_LINE) {
            sweep->outer_step = step;
            if (step < sweep->used && sweep->used >= CACHE_LINE / 4)
                sweep->used = step;
            return;
        }
    }
}

/* `inner_rows` are the steps of a short loop inside that goes far. */
static bool is_wasteful(const struct sweep *sweep, uint64_t inner_rows)
{
    if (sweep->motion.row.index)
        return sweep->used < CACHE_LINE;
    /* Tiles of half a line's width are the cure, though not the best. */
    if ((sweep->at_once > UNROLLED_ROWS || inner_rows > UNROLLED_ROWS) &&
        sweep->outer_step >= CACHE_LINE / 2)
        return false;
    /* A whole line or two is how tiles and strips are read, unless it is from a far larger struct.
     */
    if (sweep->used >= CACHE_LINE)
        return !sweep->motion.is_variable && sweep->used <= MAX_USED_BYTES &&
               sweep->used * 4 <= sweep->stride;
    return sweep->stride >= 2 * CACHE_LINE ||
           (sweep->stride >= CACHE_LINE && sweep->used * 4 <= sweep->stride);
}

bool sweep_find(struct scene *scene, const struct loop_facts *facts, struct scene_ref access,
                struct sweep *sweep)
{
    struct level level;
    uint64_t lines = 1; /* that the short loops so far touch before they use one again */
    uint64_t inner_stride = 0;
    uint64_t inner_rows = 0;
    for (bool has_level = level_first(scene, access, &level); has_level;
         has_level = level_next(scene, &level)) {
        *sweep = (struct sweep){.level = level,
                                .motion = motion_of(scene, level, scene_access(scene, access)),
                                .steps = loop_length(facts, scene, level)};
        bool is_far = sweep->motion.row.index || magnitude(sweep->motion.bytes) >= CACHE_LINE;
        if (!sweep->motion.is_known || (is_far && !measure_level(scene, facts, access, sweep)))
            return false;
        lines = is_far ? lines * sweep->steps : 1;
        if (!is_far || (!inner_stride && sweep->steps >= GRID_SIDE))
            inner_stride = sweep->stride;
        if (sweep->steps && sweep->steps <= SHORT_LOOP && lines <= SHORT_NEST) {
            inner_rows = is_far ? sweep->steps : inner_rows;
            continue;
        }
        sweep->inner_stride = inner_stride > sweep->stride ? inner_stride : sweep->stride;
        sweep->lines = lines;
        if (!is_far)
            return false;
        look_outwards(scene, access, sweep);
        return is_wasteful(sweep, inner_rows);
    }
    return false;
}
