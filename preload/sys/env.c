#include "preload/sys/env.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory.h"
#include "preload/sys/text.h"

enum {
    POOL_BYTES = 32 << 10,
    ADDED_VARIABLES = 4,
};

extern void *__libc_stack_end;

static char **own_array;
static size_t own_capacity;

static void *allocate(size_t size)
{
    static _Alignas(void *) char pool[POOL_BYTES];
    static size_t used;
    size = (size + sizeof(void *) - 1) & -sizeof(void *);
    if (size > sizeof(pool) - used)
        return memory_map(size);
    used += size;
    return pool + used - size;
}

char *env_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = allocate(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

static size_t index_of(const char *name)
{
    size_t length = strlen(name);
    size_t i = 0;
    for (; environ && environ[i]; i++) {
        if (environ[i][0] == name[0] && strncmp(environ[i], name, length) == 0 &&
            environ[i][length] == '=')
            break;
    }
    return i;
}

const char *env_get(const char *name)
{
    const char *entry = environ ? environ[index_of(name)] : NULL;
    const char *value = entry ? entry + strlen(name) + 1 : NULL;
    return value && *value ? value : NULL;
}

/* Some programs look for the auxiliary vector after the array's end, as the kernel lays it out. */
static size_t trailer_size(char **end)
{
    if (environ != own_array && (uintptr_t)end < (uintptr_t)__libc_stack_end)
        return 0;
    const Elf64_auxv_t *entry = (const Elf64_auxv_t *)(end + 1);
    while (entry->a_type != AT_NULL)
        entry++;
    return (const char *)(entry + 1) - (const char *)(end + 1);
}

/* The kernel's array has no room to grow, so `environ` moves to one that has. */
static void append(char *entry, size_t count)
{
    size_t trailer = environ ? trailer_size(environ + count) : 0;
    char **array = own_array;
    if (!array || environ != array || count == own_capacity) {
        own_capacity = count + ADDED_VARIABLES;
        array = allocate((own_capacity + 1) * sizeof(*array) + trailer + sizeof(Elf64_auxv_t));
        if (!array)
            return;
        if (environ)
            memcpy(array, environ, count * sizeof(*array));
    }
    if (trailer)
        memmove(array + count + 2, environ + count + 1, trailer);
    array[count + 1] = NULL;
    array[count] = entry;
    environ = own_array = array;
}

void env_set(const char *name, const char *value)
{
    const char *old = env_get(name);
    if (old && strcmp(old, value) == 0)
        return;
    size_t size = strlen(name) + strlen(value) + 2;
    char *entry = allocate(size);
    if (!entry)
        return;
    text_format(entry, size, "%s=%s", name, value);
    size_t index = index_of(name);
    if (environ && environ[index])
        environ[index] = entry;
    else
        append(entry, index);
}
