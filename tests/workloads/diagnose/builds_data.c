/* Formats records for its whole run and keeps them all, as a loader does. Its memory is no leak. */
#include "exercise.h"

__attribute__((noinline)) static char *make_record(void)
{
    char *record = malloc(2000);
    for (int i = 0; i < 2000; i++)
        record[i] = (char)opaque((int)(next_random() % 26 + next_random() % 7));
    return record;
}

int main(int argc, char **argv)
{
    is_fixed(argc, argv);
    while (another_round())
        KEEP(make_record());
}
