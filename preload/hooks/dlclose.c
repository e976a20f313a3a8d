/* Unloading. dlopen has no hook, because it searches the run path of whoever calls it. */
#include <dlfcn.h>

#include "preload/core/next.h"
#include "preload/dump/modules.h"

static void sweep(void *thread)
{
    modules_sweep(thread);
}

EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    struct thread *thread = thread_enter_or_borrow();
    if (thread) {
        thread_run(thread, sweep, thread);
        thread_leave(thread);
    }
    return result;
}
