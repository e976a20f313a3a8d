/*
 * Loading. A module that is loaded with RTLD_DEEPBIND looks for functions in its own dependencies
 * first, so it finds libc's and not the hooks. Before the first such load, libc's exported symbols
 * are pointed at the hooks. That also covers the module's constructors, and its calls of dlsym.
 *
 * The loader searches the run path of the module that called it, so these hooks end in tail calls.
 */
#include <dlfcn.h>
#include <string.h>

#include "preload/dump/handover.h"
#include "preload/dump/message.h"
#include "preload/dump/modules.h"
#include "preload/dump/process.h"
#include "preload/sources/heap/heap.h"
#include "preload/sys/loader.h"
#include "preload/sys/next.h"
#include "preload/sys/redirect.h"
#include "preload/thread/thread.h"

static _Atomic bool is_redirected;

/* Before glibc 2.34, the hooked functions are spread over three modules. */
static bool is_glibc(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strcmp(name, "libc.so.6") == 0 || strcmp(name, "libpthread.so.0") == 0 ||
           strcmp(name, "libdl.so.2") == 0;
}

static bool is_forwarded_to(const char *name, const struct dl_phdr_info *module)
{
    const struct link_map *next = next_module(name);
    return next && (next->l_addr == module->dlpi_addr ||
                    (is_glibc(next->l_name) && is_glibc(module->dlpi_name)));
}

/*
 * Another library's wrapper may stand between a hook and the module. Its dlsym(RTLD_NEXT) must not
 * find the hook, which would call it again. One hook may serve several names, so all are checked.
 */
static bool may_redirect(const struct elf_dynamic *own, uint32_t count, const Elf64_Sym *hook,
                         const struct dl_phdr_info *module)
{
    for (uint32_t i = 1; i < count; i++)
        if (own->symbols[i].st_value == hook->st_value &&
            !is_forwarded_to(own->names + own->symbols[i].st_name, module))
            return false;
    return true;
}

static void redirect_hooked_functions(const struct redirect_exports *exports)
{
    const struct link_map *map = loader_own_map();
    struct elf_dynamic own = elf_dynamic_read(map->l_addr, map->l_ld);
    uint32_t count = elf_dynamic_symbol_count(&own);
    for (const Elf64_Sym *hook = own.symbols; hook < own.symbols + count; hook++) {
        const char *name = own.names + hook->st_name;
        if (hook->st_shndx != SHN_UNDEF && hook->st_value &&
            elf_dynamic_search(&exports->dynamic, name) &&
            may_redirect(&own, count, hook, exports->module))
            redirect_export(exports, name, (void *)(own.bias + hook->st_value));
    }
}

/* A deep-bound module may also depend on the process's allocator, such as jemalloc. */
static int redirect_module(struct dl_phdr_info *module, size_t size, void *has_failed)
{
    (void)size;
    struct elf_dynamic dynamic = redirect_dynamic_of(module);
    if (is_redirected ||
        !(is_glibc(module->dlpi_name) || heap_is_allocator_code((uintptr_t)dynamic.symbols)))
        return is_redirected;
    struct redirect_exports exports;
    if (redirect_open(module, &exports)) {
        redirect_hooked_functions(&exports);
        redirect_close(&exports);
    } else {
        *(bool *)has_failed = true;
    }
    return false;
}

static NOINLINE void prepare_deep_binding(void)
{
    if (process.phase == PROCESS_UNSTARTED)
        process.start();
    if (is_redirected || process.phase != PROCESS_STARTED || !loader_own_map())
        return;
    bool has_failed = false;
    dl_iterate_phdr(redirect_module, &has_failed);
    if (!atomic_exchange(&is_redirected, true) && has_failed)
        message_say("the system forbids changing libc's symbol table, so the threads and "
                    "allocations of libraries loaded with RTLD_DEEPBIND are not recorded");
}

static void send_file(void *path)
{
    handover_before_load(path);
}

/* Programs that unpack a library often delete it as soon as it is loaded. */
static NOINLINE void keep_file(const char *path, int flags)
{
    if (!path || !strchr(path, '/') || flags & RTLD_NOLOAD || !process_is_recording())
        return;
    struct thread *thread = thread_enter_or_borrow();
    if (thread) {
        thread_run(thread, send_file, (void *)path);
        thread_leave(thread);
    }
}

EXPORT void *dlopen(const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND)
        prepare_deep_binding();
    if (process.recorder)
        keep_file(path, flags);
    return NEXT(dlopen)(path, flags);
}

EXPORT void *dlmopen(Lmid_t namespace, const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND && namespace == LM_ID_BASE)
        prepare_deep_binding();
    if (process.recorder)
        keep_file(path, flags);
    return NEXT(dlmopen)(namespace, path, flags);
}
