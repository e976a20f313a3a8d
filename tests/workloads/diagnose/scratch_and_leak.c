/* A leak makes the heap grow, and a short-lived block is the first to touch each new page. */
#include "exercise.h"

int main(void)
{
    for (int i = 0; i < 150000; i++) {
        char *scratch = malloc(6000);
        memset(scratch, 1, 6000);
        KEEP(scratch);
        free(scratch);
        KEEP(malloc(1000));
    }
}
