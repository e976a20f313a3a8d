/* Requests far shorter than a tick. A third of the time is in `rehash`, in one request of 800. */
#include <profinj.h>

#include "workload.h"

static NOINLINE void parse(void)
{
    SPIN_BRIEFLY();
}

static NOINLINE void rehash(void)
{
    for (int i = 0; i < 400; i++)
        SPIN_BRIEFLY();
}

int main(void)
{
    for (int i = 1; i <= 4800; i++) {
        PROFINJ_BEGIN("request");
        parse();
        if (i % 800 == 0)
            rehash();
        PROFINJ_END("request");
    }
    return 0;
}
