/* Three identical functions. One is called directly, one through a pointer, and one never. */
#include "work.h"

NOINLINE void idle(void)
{
    WORK();
}

NOINLINE void direct(void)
{
    WORK();
}

NOINLINE void pointed(void)
{
    WORK();
}

void (*volatile pointer)(void) = pointed;

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        idle();
    direct();
    pointer();
    return 0;
}
