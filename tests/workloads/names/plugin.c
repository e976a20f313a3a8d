/* A plugin whose time is in a static function called NAME. */
#include "work.h"

static NOINLINE void NAME(void)
{
    WORK();
}

int plugin_run(void)
{
    NAME();
    return 0;
}
