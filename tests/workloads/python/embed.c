/* Runs a script in libpython: the one that it is linked with, or else argv[2] through dlopen. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static int run_script(void *python, const char *path)
{
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*run)(FILE *, const char *, int, void *) = dlsym(python, "PyRun_SimpleFileExFlags");
    int (*finalize)(void) = dlsym(python, "Py_FinalizeEx");
    initialize();
    int status = run(fopen(path, "r"), path, 1, NULL);
    return finalize() || status;
}

int main(int count, char **arguments)
{
    void *python = dlopen(count > 2 ? arguments[2] : NULL, RTLD_NOW | RTLD_GLOBAL);
    return !python || run_script(python, arguments[1]) || dlclose(python);
}
