/*
 * After a change of user or root, the dump may be out of reach by its path. These hooks open it
 * first, so that it can still be cut to its size at the exit.
 */
#include <unistd.h>

#include "preload/dump/file.h"
#include "preload/dump/process.h"
#include "preload/sys/next.h"
#include "preload/sys/signal_set.h"

static void hold_dump_open(void)
{
    if (!process.page->is_unfinished || !process_is_own())
        return;
    uint64_t mask = signal_mask_block_all();
    dump_file_hold_open();
    signal_mask_restore(mask);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists have their own */
#define HOOK(name, parameters, arguments) \
    EXPORT int name parameters            \
    {                                     \
        hold_dump_open();                 \
        return NEXT(name) arguments;      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

HOOK(setuid, (uid_t user), (user))
HOOK(seteuid, (uid_t effective), (effective))
HOOK(setreuid, (uid_t real, uid_t effective), (real, effective))
HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
HOOK(chroot, (const char *path), (path))
