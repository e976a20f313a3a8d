#include "preload/runtime/child_environment.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "preload/dump/process.h"
#include "preload/sys/env.h"
#include "preload/sys/loader.h"
#include "preload/sys/memory.h"
#include "preload/sys/text.h"

#define PRELOAD "LD_PRELOAD="
#define RUN SETTINGS_PREFIX "RUN="
#define SEPARATORS " :"

enum {
    MAX_KEPT = 64,
    /* The new array is on the caller's stack, so a larger environment is left as it is. */
    MAX_ROOM = 16 << 10,
};

/* Both are set only under PROFINJ_CHILDREN=force. */
static const char *library_path;
static char *kept[MAX_KEPT];
static size_t kept_count;

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The length of the entry of an LD_PRELOAD list that starts at `list`. */
static size_t entry_length(const char *list)
{
    return strcspn(list, SEPARATORS);
}

static const char *next_entry(const char *list)
{
    list += entry_length(list);
    return list + strspn(list, SEPARATORS);
}

static bool entry_has(const char *list, const char *name)
{
    return memmem(list, entry_length(list), name, strlen(name));
}

static const char *library_name(void)
{
    const struct link_map *own = loader_own_map();
    const char *slash = own ? strrchr(own->l_name, '/') : NULL;
    return slash ? slash + 1 : "libprofinj.so";
}

void child_environment_start(void)
{
    if (!process.settings.forces_children)
        return;
    for (char **entry = environ; entry && *entry && kept_count < MAX_KEPT; entry++) {
        kept[kept_count] =
            has_prefix(*entry, SETTINGS_PREFIX) && strchr(*entry, '=') ? env_copy(*entry) : NULL;
        kept_count += kept[kept_count] != NULL;
    }
    /* The entry of LD_PRELOAD comes first, because a relative path has been made absolute there. */
    const char *list = env_get("LD_PRELOAD");
    while (list && *list && !entry_has(list, library_name()))
        list = next_entry(list);
    const struct link_map *own = loader_own_map();
    char *path = list && *list ? env_copy(list) : own ? env_copy(own->l_name) : NULL;
    if (path && list && *list)
        path[entry_length(path)] = '\0';
    library_path = path && !strpbrk(path, SEPARATORS) ? path : NULL;
}

static bool address_is_readable(const void *address, uintptr_t *known_page)
{
    uintptr_t page = (uintptr_t)address & -(uintptr_t)MIN_PAGE_BYTES;
    if (!page || (page != *known_page && !page_is_readable(page)))
        return false;
    *known_page = page;
    return true;
}

bool string_is_readable(const char *string, uintptr_t *known_page)
{
    while (address_is_readable(string, known_page)) {
        size_t rest = *known_page + MIN_PAGE_BYTES - (uintptr_t)string;
        if (memchr(string, '\0', rest))
            return true;
        string += rest;
    }
    return false;
}

struct child_environment child_environment_scan(char *const variables[])
{
    struct child_environment scan = {variables, .preload = "", .losses = DUMP_PROGRAM_LOST_RUN};
    uintptr_t array_page = 0, string_page = 0;
    for (; variables; scan.count++) {
        if (!address_is_readable(&variables[scan.count], &array_page))
            return scan;
        const char *entry = variables[scan.count];
        if (!entry)
            break;
        if (!string_is_readable(entry, &string_page))
            return scan;
        if (has_prefix(entry, PRELOAD))
            scan.preload = entry + strlen(PRELOAD);
        else if (has_prefix(entry, RUN) && strcmp(entry + strlen(RUN), process.settings.run) == 0)
            scan.losses = 0;
    }
    if (!strstr(scan.preload, library_name()))
        scan.losses |= DUMP_PROGRAM_LOST_LIBRARY;
    scan.is_readable = true;
    return scan;
}

static size_t array_size(const struct child_environment *plan)
{
    return (plan->count + kept_count + 2) * sizeof(char *);
}

struct child_environment child_environment_plan(char *const variables[])
{
    if (!library_path)
        return (struct child_environment){.variables = variables};
    struct child_environment plan = child_environment_scan(variables);
    size_t room =
        array_size(&plan) + sizeof(PRELOAD ":") + strlen(library_path) + strlen(plan.preload);
    bool is_intact = !plan.losses && entry_has(plan.preload, library_name());
    plan.room = plan.is_readable && !is_intact && room <= MAX_ROOM ? room : 0;
    return plan;
}

/* The library goes before any allocator, to wrap it, and after ASan, which insists. */
static void format_preload(char *text, size_t size, const char *list)
{
    list += strspn(list, SEPARATORS);
    size_t length = text_format(text, size, PRELOAD);
    if (entry_has(list, "libasan.so") || entry_has(list, "libclang_rt.asan")) {
        length += text_format(text + length, size - length, "%.*s:", (int)entry_length(list), list);
        list = next_entry(list);
    }
    length += text_format(text + length, size - length, "%s", library_path);
    for (; *list; list = next_entry(list)) {
        if (!entry_has(list, library_name()))
            length +=
                text_format(text + length, size - length, ":%.*s", (int)entry_length(list), list);
    }
}

static bool has_variable(char *const variables[], size_t count, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(variables[i], entry, length) == 0)
            return true;
    }
    return false;
}

char *const *child_environment_restore(const struct child_environment *plan, void *room)
{
    if (!plan->room)
        return plan->variables;
    char **array = room;
    size_t count = 0;
    for (size_t i = 0; i < plan->count && plan->variables[i]; i++) {
        if (!has_prefix(plan->variables[i], PRELOAD))
            array[count++] = plan->variables[i];
    }
    for (size_t i = 0; i < kept_count; i++) {
        if (!has_variable(array, count, kept[i]))
            array[count++] = kept[i];
    }
    array[count] = (char *)room + array_size(plan);
    format_preload(array[count], plan->room - array_size(plan), plan->preload);
    array[count + 1] = NULL;
    return array;
}
