#include "analyzer/views/compare/matching.h"

#include <string.h>

#include "analyzer/base/alloc.h"

struct item {
    const struct function *function;
    enum side side;
    char *name;
    char *place; /* tells functions of one name apart */
    bool is_group;
};

struct items {
    struct item *items;
    size_t count;
    size_t capacity;
};

char *matching_module_key(const struct module *module)
{
    const char *suffix = strstr(module->name, ".so");
    size_t length = suffix ? (size_t)(suffix - module->name) : strlen(module->name);
    return xstrndup(module->name, module->is_program ? 0 : length);
}

static bool is_same_build(const struct module *a, const struct module *b)
{
    if (*a->build_id || *b->build_id)
        return strcmp(a->build_id, b->build_id) == 0;
    return strcmp(a->path, b->path) == 0 && symbols_module_mtime_ns(a) != 0 &&
           symbols_module_mtime_ns(a) == symbols_module_mtime_ns(b);
}

/* Whether an offset into the module means the same in the other profile. */
static bool has_build(const struct profile *other, const struct module *module)
{
    for (size_t i = 0; i < other->process_count; i++) {
        const struct profile_process *process = &other->processes[i];
        for (size_t j = 0; process->modules && j < process->dump->module_count; j++) {
            if (process->modules[j] && is_same_build(process->modules[j], module))
                return true;
        }
    }
    return false;
}

static struct item describe(const struct function *function, enum side side, bool is_group)
{
    AUTO_FREE char *module = matching_module_key(function->module);
    const char *file = function->file && !is_group ? basename(function->file) : "";
    return (struct item){
        .function = function,
        .side = side,
        .name = is_group ? xasprintf("\n%s", module) : xstrdup(function->name),
        .place = xasprintf("%s/%s", module, file),
        .is_group = is_group,
    };
}

static void add_functions(struct items *items, struct profile *const profiles[], enum side side)
{
    enum {
        UNASKED,
        SHARED,
        REBUILT
    };
    const struct profile *profile = profiles[side];
    AUTO_FREE bool *is_added = xcalloc(symbols_function_count(profile->symbols), sizeof(bool));
    AUTO_FREE uint8_t *builds = xcalloc(symbols_module_count(profile->symbols), 1);
    for (size_t node = 1; node < profile->node_count; node++) {
        const struct function *function = profile->nodes[node].frame->function;
        if (is_added[function->id])
            continue;
        is_added[function->id] = true;
        bool is_offset = !function->is_named && profile->nodes[node].kind == NODE_CODE;
        uint8_t *build = &builds[function->module->id];
        if (is_offset && *build == UNASKED)
            *build = has_build(profiles[!side], function->module) ? SHARED : REBUILT;
        *ARRAY_PUSH(items->items, items->count, items->capacity) =
            describe(function, side, is_offset && *build == REBUILT);
    }
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->place, b->place);
}

/* Numbers the items of one name. */
static void match_namesakes(struct matching *matching, const struct item *items, size_t count)
{
    bool is_pair = count == 2 && items[0].side != items[1].side;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &items[i];
        if (i == 0 || (!is_pair && strcmp(item->place, item[-1].place) != 0))
            *ARRAY_PUSH(matching->items, matching->count, matching->capacity) =
                (struct matched_function){0};
        struct matched_function *match = &matching->items[matching->count - 1];
        match->functions[item->side] = item->function;
        if (item->is_group && !match->group_name)
            match->group_name = xasprintf("[unnamed code in %s]", item->function->module->name);
        matching->ids[item->side][item->function->id] = matching->count - 1;
    }
}

void matching_init(struct matching *matching, struct profile *const profiles[SIDE_COUNT])
{
    *matching = (struct matching){0};
    struct items all = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        matching->ids[side] =
            xcalloc(symbols_function_count(profiles[side]->symbols), sizeof(uint32_t));
        add_functions(&all, profiles, side);
    }
    if (!all.items)
        return;
    qsort(all.items, all.count, sizeof(*all.items), compare_items);
    for (size_t start = 0, end = 0; start < all.count; start = end) {
        while (end < all.count && strcmp(all.items[end].name, all.items[start].name) == 0)
            end++;
        match_namesakes(matching, all.items + start, end - start);
    }
    for (size_t i = 0; i < all.count; i++) {
        free(all.items[i].name);
        free(all.items[i].place);
    }
    free(all.items);
}

void matching_deinit(struct matching *matching)
{
    for (size_t i = 0; i < matching->count; i++)
        free(matching->items[i].group_name);
    free(matching->items);
    free(matching->ids[BEFORE]);
    free(matching->ids[AFTER]);
}
