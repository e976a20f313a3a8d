#include "analyzer/cli/launch/environment.h"

#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

static void terminate(struct environment *environment)
{
    *ARRAY_PUSH(environment->entries, environment->count, environment->capacity) = NULL;
    environment->count--;
}

void environment_init(struct environment *environment)
{
    *environment = (struct environment){0};
    for (char **entry = environ; *entry; entry++)
        *ARRAY_PUSH(environment->entries, environment->count, environment->capacity) =
            xstrdup(*entry);
    terminate(environment);
}

void environment_deinit(struct environment *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->entries[i]);
    free(environment->entries);
}

static const char *value_if_named(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < environment->count; i++)
        value = value_if_named(environment->entries[i], name);
    return value;
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    /* The value may point into an entry that is about to go. */
    char *entry = value ? xasprintf("%s=%s", name, value) : NULL;
    size_t kept = 0;
    for (size_t i = 0; i < environment->count; i++) {
        if (value_if_named(environment->entries[i], name))
            free(environment->entries[i]);
        else
            environment->entries[kept++] = environment->entries[i];
    }
    environment->count = kept;
    if (entry)
        *ARRAY_PUSH(environment->entries, environment->count, environment->capacity) = entry;
    terminate(environment);
}
