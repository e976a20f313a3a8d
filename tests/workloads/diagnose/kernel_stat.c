/* A setting's file that is looked up for every item. The fix looks once a round. */
#include <sys/stat.h>

#include "exercise.h"

static bool is_enabled(void)
{
    struct stat status;
    return stat("/usr/lib/../bin/../lib", &status) == 0; // SLOW
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (another_round()) {
        bool enabled = false;
        for (int i = 0; i < 5000; i++) {
            if (i == 0 || !fixed)
                enabled = is_enabled();
            compute(enabled ? 100 : 101);
        }
    }
}
