/* Uses all of profinj.h once, in code that is valid from C89 to C++20. */
#include <profinj.h>
#include <stdio.h>

static int evaluated;

static const char *name(void)
{
    evaluated++;
    return "evaluated";
}

static void nothing(void *argument)
{
    (void)argument;
}

int main(void)
{
    static char pool[64];
    PROFINJ_SCOPE("outer");
    PROFINJ_SCOPE("inner");
    PROFINJ_BEGIN(name());
    PROFINJ_END(name());
    profinj_pause();
    profinj_resume();
    profinj_alloc(pool, sizeof pool);
    profinj_free(pool);
    printf("evaluated %d\n", evaluated);
    printf("measured %d\n", profinj_measure("nothing", nothing, pool) >= 0);
    return 0;
}
