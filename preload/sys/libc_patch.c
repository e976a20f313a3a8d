#include "preload/sys/libc_patch.h"

#include <string.h>

#include "preload/sys/loader.h"
#include "preload/sys/redirect.h"

static struct {
    const struct libc_patch *patches;
    size_t count;
    bool has_failed;
} patching;

/* Before glibc 2.34, libpthread has the locks, and libc has stubs that call some of them. */
static bool is_glibc(const struct dl_phdr_info *module)
{
    const char *slash = strrchr(module->dlpi_name, '/');
    const char *name = slash ? slash + 1 : module->dlpi_name;
    return strcmp(name, "libc.so.6") == 0 || strcmp(name, "libpthread.so.0") == 0;
}

static int find_originals(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct elf_dynamic dynamic = redirect_dynamic_of(module);
    for (size_t i = 0; is_glibc(module) && i < patching.count; i++) {
        const struct libc_patch *patch = &patching.patches[i];
        if (!*patch->original)
            *patch->original = elf_dynamic_find(&dynamic, patch->name);
    }
    return 0;
}

/* The name must match too: pthread_spin_init is the same code as pthread_spin_unlock. */
static void *choose(const char *name, void *bound)
{
    for (size_t i = 0; bound && i < patching.count; i++) {
        const struct libc_patch *patch = &patching.patches[i];
        if (*patch->original == bound && patch->hook && strcmp(patch->name, name) == 0)
            return patch->hook;
    }
    return bound;
}

static void patch_exports(const struct dl_phdr_info *module)
{
    struct redirect_exports exports;
    if (!redirect_open(module, &exports)) {
        patching.has_failed = true;
        return;
    }
    for (size_t i = 0; i < patching.count; i++) {
        const struct libc_patch *patch = &patching.patches[i];
        if (!patch->hook || elf_dynamic_find(&exports.dynamic, patch->name) != *patch->original)
            continue;
        redirect_export(&exports, patch->name, patch->hook);
        patching.has_failed |=
            *patch->original && elf_dynamic_find(&exports.dynamic, patch->name) != patch->hook;
    }
    redirect_close(&exports);
}

static int patch_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    const struct link_map *own = loader_own_map();
    if (is_glibc(module))
        patch_exports(module);
    else if (!own || module->dlpi_addr != own->l_addr)
        redirect_imports(module, choose);
    return 0;
}

bool libc_patch_apply(const struct libc_patch *patches, size_t count)
{
    patching.patches = patches;
    patching.count = count;
    dl_iterate_phdr(find_originals, NULL);
    dl_iterate_phdr(patch_module, NULL);
    patching.patches = NULL;
    return !patching.has_failed;
}
