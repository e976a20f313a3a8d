/*
 * lend WHEN [LIBPYTHON]: lends the main thread's state to a thread that runs Python, and allocates
 * meanwhile. WHEN is "outside" of Python code, or "inside" a call from it.
 */
#include <dlfcn.h>
#include <pthread.h>

#include "workload.h"

/* Deep enough that CPython maps and unmaps chunks of frames all the time. */
static const char script[] = "def descend(depth): return descend(depth - 1) if depth else 0\n"
                             "for _ in range(3000): descend(800)\n";

static int (*run)(const char *, void *);
static void *(*save_thread)(void);
static void (*restore_thread)(void *);
static _Atomic int is_done;

static void *borrow(void *state)
{
    restore_thread(state);
    CHECK(run(script, NULL) == 0);
    save_thread();
    is_done = 1;
    return NULL;
}

NOINLINE void lend(void)
{
    pthread_t thread;
    void *state = save_thread();
    CHECK(pthread_create(&thread, NULL, borrow, state) == 0);
    while (!is_done) {
        void *block = malloc(1000);
        KEEP(block);
        free(block);
    }
    CHECK(pthread_join(thread, NULL) == 0);
    restore_thread(state);
}

int main(int count, char **arguments)
{
    void *python = dlopen(count > 2 ? arguments[2] : NULL, RTLD_NOW | RTLD_GLOBAL);
    CHECK(python && count > 1);
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*finalize)(void) = dlsym(python, "Py_FinalizeEx");
    run = dlsym(python, "PyRun_SimpleStringFlags");
    save_thread = dlsym(python, "PyEval_SaveThread");
    restore_thread = dlsym(python, "PyEval_RestoreThread");
    initialize();
    if (strcmp(arguments[1], "inside") == 0)
        CHECK(run("import ctypes; ctypes.PyDLL(None).lend()", NULL) == 0);
    else
        lend();
    return finalize();
}
