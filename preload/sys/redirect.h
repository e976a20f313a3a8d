/*
 * Sends calls to a hook where preloading does not, by editing the tables of a loaded module. The
 * modules are those that dl_iterate_phdr() describes, and these functions run in its callback,
 * where the loader's lock keeps a second thread out.
 */
#ifndef PROFINJ_SYS_REDIRECT_H
#define PROFINJ_SYS_REDIRECT_H

#include <link.h>

#include "preload/sys/elf.h"

/* A module whose exported symbols are writable. */
struct redirect_exports {
    const struct dl_phdr_info *module;
    struct elf_dynamic dynamic;
    uint32_t count;
};

struct elf_dynamic redirect_dynamic_of(const struct dl_phdr_info *module);

/* False if the kernel refuses. Otherwise call redirect_close(). */
bool redirect_open(const struct dl_phdr_info *module, struct redirect_exports *exports);
void redirect_close(const struct redirect_exports *exports);

/*
 * From now on, a lookup that finds the module's function of this name gets `hook`, and only
 * next_find() still gets the function. Does nothing if the module has no such function.
 */
void redirect_export(const struct redirect_exports *exports, const char *name, void *hook);

/* Returns what the slot of an imported name is to hold. `bound` is what it holds now. */
typedef void *redirect_chooser(const char *name, void *bound);

/*
 * Changes the module's references to functions. One that is bound lazily, and not yet, holds an
 * address in the module itself. Only at start-up.
 */
void redirect_imports(const struct dl_phdr_info *module, redirect_chooser *choose);

#endif
