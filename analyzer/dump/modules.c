/* Which module was at an address at a time. One may be unloaded, and another take its place. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"

/* Limits the cost of a lookup in a malformed dump. Real modules never overlap this much. */
enum {
    MAX_OVERLAPS = 256
};

static bool module_parse(const struct dump_definition *definition, struct dump_module *module)
{
    struct record record;
    const struct module_record *fields = &record.module;
    if (!dump_decode_definition(definition, &record) || fields->start >= fields->end ||
        fields->build_id.length > DUMP_MAX_BUILD_ID)
        return false;
    *module = (struct dump_module){
        .start = fields->start,
        .end = fields->end,
        .bias = fields->bias,
        .flags = fields->flags,
        .file_size = fields->file_size,
        .mtime_ns = fields->mtime_ns,
        .build_id_size = fields->build_id.length,
        .path = dump_bytes_to_string(fields->path),
        .seen_ns = definition->time_ns,
        .unloaded_ns = DUMP_NEVER,
    };
    memcpy(module->build_id, fields->build_id.data, fields->build_id.length);
    return true;
}

static bool module_equals(const struct dump_module *a, const struct dump_module *b)
{
    return a->end == b->end && strcmp(a->path, b->path) == 0 &&
           memcmp(a->build_id, b->build_id, sizeof(a->build_id)) == 0;
}

struct module_builder {
    struct dump *dump;
    size_t capacity;
    struct id_map latest; /* from a start address to 1 + the index of the last module there */
};

/* The module that starts at this address and has not been unloaded, or NULL. */
static struct dump_module *loaded_at(const struct module_builder *builder, uint64_t start)
{
    uint32_t id = id_map_find(&builder->latest, start, 0);
    struct dump_module *module = id ? &builder->dump->modules[id - 1] : NULL;
    return module && module->unloaded_ns == DUMP_NEVER ? module : NULL;
}

static void module_add(struct module_builder *builder, const struct dump_definition *record)
{
    struct dump *dump = builder->dump;
    struct dump_module module;
    if (!module_parse(record, &module)) {
        dump_mark_damaged(dump, record->offset, "a module's record is malformed");
        return;
    }
    struct dump_module *before = loaded_at(builder, module.start);
    if (before && module_equals(before, &module)) {
        before->flags |= module.flags;
        free(module.path);
        return;
    }
    if (before)
        before->unloaded_ns = record->time_ns;
    *ARRAY_PUSH(dump->modules, dump->module_count, builder->capacity) = module;
    id_map_put(&builder->latest, module.start, 0, dump->module_count);
}

static int module_compare(const void *left, const void *right)
{
    const struct dump_module *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start)
                                : COMPARE(a->unloaded_ns, b->unloaded_ns);
}

void dump_build_modules(struct dump *dump, const struct definition_list *records)
{
    struct module_builder builder = {.dump = dump};
    for (size_t i = 0; i < records->count; i++) {
        const struct dump_definition *definition = &records->items[i];
        if (definition->kind == DUMP_MODULE) {
            module_add(&builder, definition);
            continue;
        }
        struct record record;
        dump_decode_definition(definition, &record);
        bool is_end = record.kind == DUMP_MODULE_END;
        struct dump_module *module =
            loaded_at(&builder, is_end ? record.module_end.start : record.module_image.start);
        if (module && is_end)
            module->unloaded_ns = definition->time_ns;
        else if (module)
            module->image = record.module_image.image;
    }
    id_map_deinit(&builder.latest);

    if (dump->module_count)
        qsort(dump->modules, dump->module_count, sizeof(*dump->modules), module_compare);
    uint64_t max_end = 0;
    for (size_t i = 0; i < dump->module_count; i++) {
        if (dump->modules[i].end > max_end)
            max_end = dump->modules[i].end;
        dump->modules[i].max_end = max_end;
    }
}

/* The number of modules that sort at or before this start address and unload time. */
static size_t count_up_to(const struct dump *dump, uint64_t start, uint64_t unloaded_ns)
{
    struct dump_module key = {.start = start, .unloaded_ns = unloaded_ns};
    size_t low = 0, high = dump->module_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (module_compare(&dump->modules[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Both hold the address and were not yet unloaded at `time_ns`. Was `a` the one loaded then? */
static bool is_better_match(const struct dump_module *a, const struct dump_module *b,
                            uint64_t time_ns)
{
    if (a->unloaded_ns != b->unloaded_ns)
        return a->unloaded_ns < b->unloaded_ns;
    /* Neither unload was recorded, so each lasted until the next module was first seen. */
    if (a->seen_ns <= time_ns && b->seen_ns <= time_ns)
        return a->seen_ns > b->seen_ns;
    return a->seen_ns < b->seen_ns;
}

const struct dump_module *dump_module_at(const struct dump *dump, uint64_t address,
                                         uint64_t time_ns)
{
    const struct dump_module *best = NULL;
    size_t end = count_up_to(dump, address, DUMP_NEVER);
    for (int i = 0; i < MAX_OVERLAPS && end && dump->modules[end - 1].max_end > address; i++) {
        uint64_t start = dump->modules[end - 1].start;
        size_t next = count_up_to(dump, start, time_ns);
        const struct dump_module *module = &dump->modules[next];
        if (next < end && address < module->end &&
            (!best || is_better_match(module, best, time_ns)))
            best = module;
        end = start ? count_up_to(dump, start - 1, DUMP_NEVER) : 0;
    }
    return best;
}
