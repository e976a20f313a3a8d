#include "analyzer/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find[2];
} library;

static atomic_int last_error;

static void load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!handle)
        return;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.end = dlsym(handle, "debuginfod_end");
    library.find[DEBUGINFOD_DEBUG] = dlsym(handle, "debuginfod_find_debuginfo");
    library.find[DEBUGINFOD_BINARY] = dlsym(handle, "debuginfod_find_executable");
}

const char *debuginfod_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return "DEBUGINFOD_URLS names no server";
    pthread_once(&once, load_library);
    return library.begin ? NULL : "libdebuginfod.so.1 is not installed (Debian: libdebuginfod1)";
}

void debuginfod_fetch(enum debuginfod_kind kind, const char *build_id, struct path_list *list)
{
    debuginfod_client *client = debuginfod_obstacle() ? NULL : library.begin();
    if (!client)
        return;
    AUTO_FREE char *path = NULL;
    int fd = library.find[kind](client, (const unsigned char *)build_id, 0, &path);
    library.end(client);
    if (fd >= 0) {
        close(fd);
        path_list_add(list, "%s", path);
    } else if (fd != -ENOENT) {
        last_error = -fd;
    }
}

int debuginfod_last_error(void)
{
    return last_error;
}
