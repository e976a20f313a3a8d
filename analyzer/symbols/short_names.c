#include "analyzer/symbols/short_names.h"

#include <inttypes.h>

#include "analyzer/base/id_map.h"
#include "analyzer/base/path.h"
#include "analyzer/symbols/abridge.h"

/* Beyond this, a table would cut off the part that tells two names apart. */
enum {
    MAX_LENGTH = 72
};

static const struct abridgement forms[] = {
    {1, false}, {0, true}, {2, false}, {1, true}, {2, true}, {UINT32_MAX, true},
};

/* The functions that share one whole name. */
struct name {
    struct function_entry **entries;
    size_t count;
    char *draft;
    char *chosen;
};

static const char *whole(const struct name *name)
{
    return name->entries[0]->function.name;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_entries(const void *left, const void *right)
{
    const struct function_key *a = &(*(struct function_entry *const *)left)->key;
    const struct function_key *b = &(*(struct function_entry *const *)right)->key;
    if (a->name != b->name)
        return strcmp(a->name, b->name);
    if (a->module != b->module)
        return compare_numbers(a->module->id, b->module->id);
    if (a->file != b->file)
        return strcmp(a->file ? a->file : "", b->file ? b->file : "");
    return a->line != b->line ? compare_numbers(a->line, b->line)
                              : compare_numbers(a->instance, b->instance);
}

static int compare_drafts(const void *left, const void *right)
{
    const struct name *a = left, *b = right;
    int order = strcmp(a->draft, b->draft);
    return order ? order : strcmp(whole(a), whole(b));
}

static void draft_and_sort(struct name *names, size_t count, struct abridgement form)
{
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &names[i].entries[0]->function;
        bool is_literal = !function->is_named || function->module->is_generated ||
                          function->module->is_script || function->name[0] == '[';
        free(names[i].draft);
        names[i].draft = is_literal ? xstrdup(function->name) : abridge(function->name, form);
    }
    qsort(names, count, sizeof(*names), compare_drafts);
}

static size_t run_length(const struct name *names, size_t count)
{
    size_t length = 1;
    while (length < count && strcmp(names[length].draft, names[0].draft) == 0)
        length++;
    return length;
}

/* For names that are the same in their shortest form. */
static void choose_longer(struct name *names, size_t count)
{
    AUTO_FREE char *shortest = xstrdup(names[0].draft);
    size_t left = count;
    for (size_t form = 0; form < ARRAY_LENGTH(forms) && left > 0; form++) {
        draft_and_sort(names, count, forms[form]);
        for (size_t i = 0, length; i < count; i += length) {
            length = run_length(names + i, count - i);
            if (length == 1 && !names[i].chosen && strlen(names[i].draft) <= MAX_LENGTH) {
                names[i].chosen = xstrdup(names[i].draft);
                left--;
            }
        }
    }
    for (size_t i = 0, number = 0; i < count; i++) {
        if (!names[i].chosen)
            names[i].chosen = xasprintf("%s #%zu", shortest, ++number);
    }
}

static char *describe_place(const struct function_entry *entry)
{
    if (entry->function.file && entry->function.line)
        return xasprintf("%s:%" PRIu32, path_base(entry->function.file), entry->function.line);
    const char *file = entry->function.file ? entry->function.file : entry->unit;
    return file ? xstrdup(path_base(file)) : NULL;
}

/* Gives `text` to the entry, with a number if another function of its module has it. */
static void claim(struct registry *registry, struct id_map *uses, struct function_entry *entry,
                  const char *text)
{
    uint32_t module = entry->function.module->id;
    const char *name = registry_text(registry, text);
    for (uint32_t count; (count = id_map_find(uses, (uintptr_t)name, module));) {
        id_map_put(uses, (uintptr_t)name, module, count + 1);
        AUTO_FREE char *numbered = xasprintf("%s #%" PRIu32, name, count + 1);
        name = registry_text(registry, numbered);
    }
    id_map_put(uses, (uintptr_t)name, module, 1);
    entry->short_name = name;
}

static void apply(struct registry *registry, struct id_map *uses, const struct name *name)
{
    const char *text = name->chosen ? name->chosen : name->draft;
    for (size_t i = 0; i < name->count; i++) {
        struct function_entry **entry = &name->entries[i];
        const struct module *module = entry[0]->key.module;
        bool has_twin = (i > 0 && entry[-1]->key.module == module) ||
                        (i + 1 < name->count && entry[1]->key.module == module);
        AUTO_FREE char *place = has_twin ? describe_place(*entry) : NULL;
        AUTO_FREE char *placed = place ? xasprintf("%s (%s)", text, place) : NULL;
        claim(registry, uses, *entry, placed ? placed : text);
    }
}

void short_names_assign(struct registry *registry)
{
    size_t total = registry->function_count, count = 0;
    AUTO_FREE struct function_entry **entries = xcalloc(total, sizeof(*entries));
    for (struct function_entry *entry = registry->functions; entry; entry = entry->hh.next)
        entries[entry->function.id] = entry;
    qsort(entries, total, sizeof(*entries), compare_entries);
    AUTO_FREE struct name *names = xcalloc(total, sizeof(*names));
    for (size_t i = 0; i < total; i++) {
        if (i == 0 || entries[i]->key.name != entries[i - 1]->key.name)
            names[count++].entries = &entries[i];
        names[count - 1].count++;
    }
    draft_and_sort(names, count, (struct abridgement){0});
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(names + i, count - i);
        if (length > 1)
            choose_longer(names + i, length);
    }
    struct id_map uses = {0};
    for (size_t i = 0; i < count; i++) {
        apply(registry, &uses, &names[i]);
        free(names[i].draft);
        free(names[i].chosen);
    }
    id_map_deinit(&uses);
    registry->shortened_count = total;
}
