/* Loads each library in turn, runs it from another directory, and unloads it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char **argv)
{
    int home = open(".", O_RDONLY);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        CHECK(library && chdir("/") == 0);
        void (*run)(void) = (void (*)(void))dlsym(library, "plugin_run");
        printf("address%d %lu\n", i, (unsigned long)run);
        run();
        CHECK(dlclose(library) == 0 && fchdir(home) == 0);
    }
    return 0;
}
