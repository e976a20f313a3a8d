/* A library for plugin_host.c. -DNAME=... names the static function that has all its time. */
#include "workload.h"

void plugin_run(void);

void plugin_exported(void)
{
    KEEP(0);
}

static NOINLINE void NAME(void)
{
    SPIN_MS(100); /* hot line */
}

void plugin_run(void)
{
    NAME();
    KEEP(0);
}
