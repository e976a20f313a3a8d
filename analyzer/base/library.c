#include "analyzer/base/library.h"

#include <dlfcn.h>
#include <string.h>

#include "analyzer/base/alloc.h"

char *library_load(const char *const *names, const struct library_function *functions)
{
    void *handle = NULL;
    for (const char *const *name = names; *name && !handle; name++)
        handle = dlopen(*name, RTLD_LAZY);
    if (!handle)
        return xasprintf("%s is not installed", names[0]);
    for (; functions->name; functions++) {
        void *address = dlsym(handle, functions->name);
        if (!address)
            return xasprintf("%s lacks %s", names[0], functions->name);
        memcpy(functions->pointer, &address, sizeof(address));
    }
    return NULL;
}
