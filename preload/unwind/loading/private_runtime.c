#include "preload/unwind/loading/private_runtime.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "preload/sys/memory.h"

enum {
    LOCK_PAUSE_NS = 50000,
    LOCK_ATTEMPTS = 500,
    JUMP_BUFFER_WORDS = 5,
};

/* What a held lock contains. Each fork changes it, which frees the locks of vanished threads. */
static uint32_t held = 1;

/* A call into a private library that is in progress. */
struct call {
    void *jump_buffer[JUMP_BUFFER_WORDS];
    private_lock *volatile mutex; /* held by the library */
    const char **refused;
};

static THREAD_LOCAL struct call *current;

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

__attribute__((noinline, noreturn)) static void abandon(const char *refused)
{
    *current->refused = refused;
    if (current->mutex)
        private_lock_release(current->mutex);
    __builtin_longjmp(current->jump_buffer, 1);
}

bool private_runtime_call(bool (*function)(void *), void *argument, const char **refused)
{
    struct call call = {.refused = refused}, *outer = current;
    current = &call;
    bool result = __builtin_setjmp(call.jump_buffer) == 0 && function(argument);
    current = outer;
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

static int lock_mutex(private_lock *mutex)
{
    if (!private_lock_take(mutex))
        abandon(NULL);
    current->mutex = mutex;
    return 0;
}

static int unlock_mutex(private_lock *mutex)
{
    current->mutex = NULL;
    private_lock_release(mutex);
    return 0;
}

static void *map_memory(void *hint, size_t size)
{
    long address =
        SYSCALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return address < 0 ? MAP_FAILED : (void *)address;
}

/* From 1.8 on, libunwind maps its memory pools this way. */
static void *system_call(long number, void *hint, size_t size, long protection, long flags)
{
    (void)protection;
    if (number != SYS_mmap || !(flags & MAP_ANONYMOUS))
        abandon("syscall");
    return map_memory(hint, size);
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
        abandon("__chk_fail");
    return memcpy(to, from, size);
}

/* clang-format off */
/*
 * Imports that decoding does not need: they serve libunwind's local API and its search for symbol
 * names, constructors, which do not run, and fatal errors.
 */
#define REFUSED_IMPORTS(X) \
    X(abort) X(__assert_fail) X(__stack_chk_fail) \
    X(_ITM_deregisterTMCloneTable) X(_ITM_registerTMCloneTable) X(__cxa_finalize) X(__gmon_start__) \
    X(_U_dyn_info_list_addr)  X(__tls_get_addr) X(dl_iterate_phdr) X(getpid) X(__getauxval) \
    X(pthread_key_create) X(pthread_once) X(pthread_setspecific) \
    X(open) X(read) X(__read_chk) X(write) X(stat) X(fstat) X(__xstat) X(__fxstat) \
    X(msync) X(munmap) X(free) \
    X(memchr) X(stpcpy) X(strcat) X(strcmp) X(strcpy) X(strerror) X(strlen) X(strncpy) X(strrchr) \
    X(snprintf) X(__snprintf_chk) X(__stpcpy_chk) X(__strcat_chk) X(__strcpy_chk) X(uncompress) \
    X(lzma_index_buffer_decode) X(lzma_index_end) X(lzma_index_size) \
    X(lzma_index_uncompressed_size) X(lzma_stream_buffer_decode) X(lzma_stream_footer_decode)

#define DEFINE_REFUSAL(import) static void refuse_##import(void) { abandon(#import); }
REFUSED_IMPORTS(DEFINE_REFUSAL)
DEFINE_REFUSAL(setcontext)
/* clang-format on */

/* The build fails if a decoder imports a name that is not here; see tests/check_decoders.c. */
uintptr_t private_runtime_import(const char *name)
{
#define PROVIDE(import, function)  \
    if (strcmp(name, import) == 0) \
    return (uintptr_t)(function)
#define REFUSE(import) PROVIDE(#import, refuse_##import);

    PROVIDE("memcpy", memcpy);
    PROVIDE("__memcpy_chk", copy_checked);
    PROVIDE("memmove", memmove);
    PROVIDE("memset", memset);
    PROVIDE("__errno_location", __errno_location);
    PROVIDE("malloc", allocate);
    PROVIDE("calloc", allocate_array);
    PROVIDE("mmap", map_memory);
    PROVIDE("syscall", system_call);
    PROVIDE("getpagesize", page_size);
    PROVIDE("sysconf", page_size);
    PROVIDE("pthread_mutex_init", succeed);
    PROVIDE("pthread_mutex_lock", lock_mutex);
    PROVIDE("pthread_mutex_unlock", unlock_mutex);
    /* All signals are blocked already. */
    PROVIDE("sigfillset", succeed);
    PROVIDE("sigprocmask", succeed);
    PROVIDE("pthread_sigmask", succeed);
    /* libunwind prepares these to validate addresses for its local API, which is never called. */
    PROVIDE("pipe2", fail);
    PROVIDE("close", fail);
    PROVIDE("mincore", fail);
    PROVIDE(ARCH_LIBUNWIND_PREFIX "setcontext", refuse_setcontext);
    REFUSED_IMPORTS(REFUSE)
    return 0;

#undef REFUSE
#undef PROVIDE
}
