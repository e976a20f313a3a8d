/* Describes a loaded module without taking the loader's lock. Needs 20 KB of stack. */
#ifndef PROFINJ_DUMP_MODULE_INFO_H
#define PROFINJ_DUMP_MODULE_INFO_H

#include <limits.h>

#include "preload/common/format.h"
#include "preload/dump/handover.h"
#include "preload/sys/memory.h"

struct module_info {
    struct address_range range;
    uintptr_t bias;
    uintptr_t segment_ends[4]; /* candidates for the end of its first mapping */
    uint8_t build_id[DUMP_MAX_BUILD_ID];
    size_t build_id_size;
    char loader_name[PATH_MAX]; /* may be relative; empty for the program */
};

struct module_file {
    char path[PATH_MAX];
    struct file_version version;
};

/* Reads are checked, unless the caller knows that the module `stays_loaded` meanwhile. */
bool module_info_read(uintptr_t address, bool stays_loaded, struct module_info *info);

void module_file_find(const struct module_info *info, struct module_file *file);

#endif
