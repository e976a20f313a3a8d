/* A plugin that is sampled while it is loaded. */
#include "workload.h"

long plugin_allocate(void);
long plugin_allocate(void)
{
    void *block = malloc(300000);
    KEEP(block);
    SPIN_MS(0.05);
    free(block);
    return 1;
}
