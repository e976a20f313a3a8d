#include "preload/unwind/loading/private_runtime.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "preload/core/memory.h"
#include "preload/core/syscall_x86_64.h"

enum {
    LOCK_PAUSE_NS = 50000,
    LOCK_ATTEMPTS = 500,
    JUMP_BUFFER_WORDS = 5,
};

/* What a held lock contains. Each fork changes it, which frees the locks of vanished threads. */
static uint32_t held = 1;

static _Thread_local void **way_out __attribute__((tls_model("initial-exec")));

bool private_lock_take(private_lock *lock)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (atomic_exchange(lock, held) != held)
            return true;
        /* Sleeping lets a holder of lower priority run, which yielding would not. */
        struct timespec pause = {.tv_nsec = LOCK_PAUSE_NS};
        SYSCALL(SYS_nanosleep, &pause);
    }
    return false;
}

void private_lock_release(private_lock *lock)
{
    atomic_store(lock, 0);
}

void private_runtime_after_fork(void)
{
    held++;
}

__attribute__((noinline)) static void abandon(void)
{
    __builtin_longjmp(way_out, 1);
}

bool private_runtime_call(bool (*function)(void *), void *argument)
{
    void *buffer[JUMP_BUFFER_WORDS];
    void **outer = way_out;
    way_out = buffer;
    bool result = __builtin_setjmp(buffer) == 0 && function(argument);
    way_out = outer;
    return result;
}

static long succeed(void)
{
    return 0;
}

static long fail(void)
{
    return -1;
}

static long page_size(void)
{
    return PAGE_BYTES;
}

static int lock_mutex(private_lock *mutex)
{
    if (!private_lock_take(mutex))
        abandon();
    return 0;
}

static int unlock_mutex(private_lock *mutex)
{
    private_lock_release(mutex);
    return 0;
}

static void *map_memory(void *hint, size_t size)
{
    long address =
        SYSCALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return address < 0 ? MAP_FAILED : (void *)address;
}

/* libunwind allocates once, for its address space. */
static void *allocate(size_t size)
{
    void *memory = map_memory(NULL, size);
    return memory == MAP_FAILED ? NULL : memory;
}

static void *allocate_array(size_t count, size_t size)
{
    return allocate(count * size);
}

static void *copy_checked(void *to, const void *from, size_t size, size_t room)
{
    if (size > room)
        abandon();
    return memcpy(to, from, size);
}

uintptr_t private_runtime_import(const char *name)
{
#define PROVIDE(import, function)  \
    if (strcmp(name, import) == 0) \
    return (uintptr_t)(function)

    PROVIDE("memcpy", memcpy);
    PROVIDE("__memcpy_chk", copy_checked);
    PROVIDE("memmove", memmove);
    PROVIDE("memset", memset);
    PROVIDE("__errno_location", __errno_location);
    PROVIDE("malloc", allocate);
    PROVIDE("calloc", allocate_array);
    PROVIDE("mmap", map_memory);
    PROVIDE("getpagesize", page_size);
    PROVIDE("sysconf", page_size);
    PROVIDE("pthread_mutex_init", succeed);
    PROVIDE("pthread_mutex_lock", lock_mutex);
    PROVIDE("pthread_mutex_unlock", unlock_mutex);
    /* All signals are blocked already. */
    PROVIDE("sigfillset", succeed);
    PROVIDE("sigprocmask", succeed);
    /* libunwind prepares these to validate addresses for its local API, which is never called. */
    PROVIDE("pipe2", fail);
    PROVIDE("close", fail);
    PROVIDE("mincore", fail);
    return (uintptr_t)abandon;

#undef PROVIDE
}
