/* Unloading. */
#include <dlfcn.h>
#include <link.h>

#include "preload/dump/modules.h"
#include "preload/sys/next.h"
#include "preload/thread/thread.h"

static void record_unloaded(void *writer)
{
    modules_record_unloaded(writer);
}

/* The loader holds its lock around this, so no other thread unmaps a module that is being read. */
static int check_for_unloads(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size, (void)unused;
    static unsigned long long seen_unloads;
    struct thread *thread = first->dlpi_subs != seen_unloads ? thread_enter_or_borrow() : NULL;
    if (thread) {
        seen_unloads = first->dlpi_subs;
        thread_run(thread, record_unloaded, &thread->writer);
        thread_leave(thread);
    }
    return true;
}

EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    if (process_is_recording())
        dl_iterate_phdr(check_for_unloads, NULL);
    return result;
}
