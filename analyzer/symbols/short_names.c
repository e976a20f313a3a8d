#include "analyzer/symbols/short_names.h"

#include <inttypes.h>

#include "analyzer/symbols/abridge.h"
#include "analyzer/symbols/files.h"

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
        bool is_literal = !function->is_named || function->module->is_generated;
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

/* For functions of one name in one module. */
static void add_places(struct registry *registry, struct function_entry **entries, size_t count,
                       const char *name)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *place = describe_place(entries[i]);
        AUTO_FREE char *placed = place ? xasprintf("%s (%s)", name, place) : NULL;
        AUTO_FREE char *numbered = xasprintf("%s (%zu)", name, i + 1);
        const char *text = registry_text(registry, placed);
        for (size_t before = 0; text && before < i; before++) {
            if (entries[before]->short_name == text)
                text = NULL;
        }
        entries[i]->short_name = text ? text : registry_text(registry, numbered);
    }
}

static void apply(struct registry *registry, const struct name *name)
{
    const char *text = name->chosen ? name->chosen : name->draft;
    for (size_t first = 0, end = 0; first < name->count; first = end) {
        const struct module *module = name->entries[first]->function.module;
        while (end < name->count && name->entries[end]->function.module == module)
            end++;
        if (end - first > 1)
            add_places(registry, name->entries + first, end - first, text);
        else
            name->entries[first]->short_name = registry_text(registry, text);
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
    for (size_t i = 0; i < count; i++) {
        apply(registry, &names[i]);
        free(names[i].draft);
        free(names[i].chosen);
    }
    registry->shortened_count = total;
}
