#include "preload/hooks/new.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "preload/dump/modules.h"
#include "preload/hooks/allocator.h"

/* Whether the allocator serves the operators itself. */
static bool is_direct;

/* For a weak reference, in a process with no C++ runtime. */
static void *aligned_fallback(size_t size, size_t alignment)
{
    return memalign(alignment, size);
}

/* All forms take up to three words: size or block, size, alignment, or the nothrow tag. */
#define NEW(name, fallback)                                                                      \
    DEFINE_NEXT(void *, name, (size_t size, size_t second, size_t third), (size, second, third), \
                fallback)                                                                        \
    DEFINE_ALLOCATING_HOOK(name, (size_t size, size_t second, size_t third),                     \
                           (size, second, third), size, is_direct)

#define DELETE(name)                                                                              \
    DEFINE_NEXT(void, name, (void *block, size_t second, size_t third), (block, second, third),   \
                free)                                                                             \
    DEFINE_FREEING_HOOK(name, (void *block, size_t second, size_t third), (block, second, third), \
                        is_direct)

#define FOR_EACH_OPERATOR(NEW, DELETE)                        \
    NEW(_Znwm, malloc)                                        \
    NEW(_Znam, malloc)                                        \
    NEW(_ZnwmRKSt9nothrow_t, malloc)                          \
    NEW(_ZnamRKSt9nothrow_t, malloc)                          \
    NEW(_ZnwmSt11align_val_t, aligned_fallback)               \
    NEW(_ZnamSt11align_val_t, aligned_fallback)               \
    NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, aligned_fallback) \
    NEW(_ZnamSt11align_val_tRKSt9nothrow_t, aligned_fallback) \
    DELETE(_ZdlPv)                                            \
    DELETE(_ZdaPv)                                            \
    DELETE(_ZdlPvm)                                           \
    DELETE(_ZdaPvm)                                           \
    DELETE(_ZdlPvRKSt9nothrow_t)                              \
    DELETE(_ZdaPvRKSt9nothrow_t)                              \
    DELETE(_ZdlPvSt11align_val_t)                             \
    DELETE(_ZdaPvSt11align_val_t)                             \
    DELETE(_ZdlPvmSt11align_val_t)                            \
    DELETE(_ZdaPvmSt11align_val_t)                            \
    DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)               \
    DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)

FOR_EACH_OPERATOR(NEW, DELETE)

#define NAME_OF_NEW(name, fallback) #name,
#define NAME_OF_DELETE(name) #name,

/* The loader passes over a symbol whose value is 0. The table's pages hold no code. */
static void withdraw(void)
{
    static const char *const names[] = {FOR_EACH_OPERATOR(NAME_OF_NEW, NAME_OF_DELETE)};
    ElfW(Sym) * symbols[COUNT_OF(names)];
    uintptr_t end = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        symbols[i] = next_own_symbol(names[i]);
        end = MAX(end, (uintptr_t)(symbols[i] + 1));
    }
    size_t size = page_round_up(end) - (uintptr_t)__ehdr_start;
    if (SYSCALL(SYS_mprotect, __ehdr_start, size, PROT_READ | PROT_WRITE) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        symbols[i]->st_value = 0;
    SYSCALL(SYS_mprotect, __ehdr_start, size, PROT_READ);
}

void new_hooks_settle(void)
{
    uintptr_t plain_new = (uintptr_t)next_find("_Znwm");
    is_direct =
        address_range_holds(modules_range_of((const void *)heap_allocator_address()), plain_new);
    if (!is_direct && next_own_symbol("_Znwm"))
        withdraw();
}
