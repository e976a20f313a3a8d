#include "preload/runtime/hooks/new.h"

#include <malloc.h>
#include <stdlib.h>

#include "preload/dump/modules.h"
#include "preload/runtime/allocator/hook_macros.h"

/* Whether the allocator serves the operators itself. */
static bool is_direct;
static bool is_decided;

static void decide(void)
{
    uintptr_t plain_new = (uintptr_t)next_find("_Znwm");
    is_direct =
        address_range_holds(modules_range_of((const void *)heap_allocator_address()), plain_new);
    is_decided = true;
}

/* The constructors of other libraries run before new_hooks_configure(). */
static void *next_new(const char *name, void *fallback)
{
    if (!is_decided)
        decide();
    return next_or(name, fallback);
}

/* For a weak reference, in a process with no C++ runtime. */
static void *aligned_fallback(size_t size, size_t alignment)
{
    return memalign(alignment, size);
}

/* All forms take up to three words: size or block, size, alignment, or the nothrow tag. */
#define NEW(name, fallback)                                                                      \
    DEFINE_NEXT(void *, name, (size_t size, size_t second, size_t third), (size, second, third), \
                next_new(#name, fallback))                                                       \
    DEFINE_ALLOCATING_HOOK(EXPORT, name, (size_t size, size_t second, size_t third),             \
                           (size, second, third), size, is_direct)

#define DELETE(name)                                                                            \
    DEFINE_NEXT(void, name, (void *block, size_t second, size_t third), (block, second, third), \
                next_or(#name, free))                                                           \
    DEFINE_FREEING_HOOK(EXPORT, name, (void *block, size_t second, size_t third),               \
                        (block, second, third), is_direct)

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

void new_hooks_configure(void)
{
    static const char *const names[] = {FOR_EACH_OPERATOR(NAME_OF_NEW, NAME_OF_DELETE)};
    decide();
    next_adjust_exports(names, is_direct ? 0 : COUNT_OF(names));
}
