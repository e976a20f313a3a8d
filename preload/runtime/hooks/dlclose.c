/* Unloading. dlopen has no hook, because it searches the run path of whoever calls it. */
#include <dlfcn.h>
#include <link.h>

#include "preload/dump/modules.h"
#include "preload/sys/next.h"

static void sweep(void *thread)
{
    modules_record_unloaded(thread);
}

/* The loader holds its lock around this, so no other thread unmaps a module that is being read. */
static int sweep_if_unloaded(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size, (void)unused;
    static unsigned long long swept_unloads;
    struct thread *thread = first->dlpi_subs != swept_unloads ? thread_enter_or_borrow() : NULL;
    if (thread) {
        swept_unloads = first->dlpi_subs;
        thread_run(thread, sweep, thread);
        thread_leave(thread);
    }
    return true;
}

EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    if (process_is_recording())
        dl_iterate_phdr(sweep_if_unloaded, NULL);
    return result;
}
