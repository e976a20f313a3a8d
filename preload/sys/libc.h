/*
 * What glibc has gained since 2.28. The references are weak, so that one binary uses what the
 * running glibc has, whichever it was built against. May be used anywhere.
 */
#ifndef PROFINJ_SYS_LIBC_H
#define PROFINJ_SYS_LIBC_H

#include <stdbool.h>

#include "preload/arch/arch.h"

/* Since 2.32. */
extern char __libc_single_threaded __attribute__((weak));

/* False once the process has started a second thread. */
static ALWAYS_INLINE bool libc_is_single_threaded(void)
{
    return LIKELY(&__libc_single_threaded) ? __libc_single_threaded : !arch_multiple_threads();
}

#endif
