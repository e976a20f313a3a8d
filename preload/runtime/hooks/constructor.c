/* Where the dynamic loader starts the library, unless a hook was called first and has done so. */
#include "preload/runtime/environment.h"
#include "preload/runtime/hooks/locks.h"
#include "preload/runtime/hooks/new.h"
#include "preload/runtime/interpreters.h"
#include "preload/runtime/process_lifecycle.h"
#include "preload/sources/status/title.h"
#include "preload/thread/thread.h"

__attribute__((constructor)) static void start_on_load(int count, char **arguments)
{
    environment_keep_command(count, arguments);
    if (count > 0 && arguments[0])
        title_watch(arguments[0]);
    struct thread *thread = thread_enter();
    if (thread) {
        /* An earlier constructor has started the library. */
        environment_record_command(&thread->writer);
        thread_leave(thread);
    }
    process_start();
    new_hooks_configure();
    lock_hooks_install();
    interpreters_before_main();
}
