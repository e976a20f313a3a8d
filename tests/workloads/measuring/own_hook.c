/* A tracer of the program's own, for -finstrument-functions. It says how many entries it saw. */
#include <stdio.h>

#define UNTRACED __attribute__((no_instrument_function))

static long entries;

UNTRACED void __cyg_profile_func_enter(void *function, void *call_site)
{
    entries += function && call_site;
}

UNTRACED __attribute__((destructor)) static void print_entries(void)
{
    printf("entries %ld\n", entries);
}
