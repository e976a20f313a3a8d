#include "preload/dump/module_info.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "preload/common/module_path.h"
#include "preload/dump/process.h"
#include "preload/sys/elf.h"
#include "preload/sys/loader.h"
#include "preload/sys/text.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_NOTE_BYTES = 1024,
};

static bool copy(bool stays_loaded, uintptr_t address, void *buffer, size_t size)
{
    if (!stays_loaded)
        return memory_read(address, buffer, size);
    memcpy(buffer, (const void *)address, size);
    return true;
}

static bool copy_name(bool stays_loaded, uintptr_t address, char name[PATH_MAX])
{
    if (stays_loaded) {
        text_format(name, PATH_MAX, "%s", (const char *)address);
        return true;
    }
    for (size_t length = 0; length < PATH_MAX;) {
        size_t step = MIN(MIN_PAGE_BYTES - (address + length) % MIN_PAGE_BYTES, 256);
        step = MIN(step, PATH_MAX - length);
        if (!memory_read(address + length, name + length, step))
            return false;
        if (memchr(name + length, '\0', step))
            return true;
        length += step;
    }
    return false;
}

static void find_build_id(const ElfW(Phdr) * segment, bool stays_loaded, struct module_info *info)
{
    uint8_t notes[MAX_NOTE_BYTES];
    size_t size = MIN(segment->p_filesz, sizeof(notes));
    uintptr_t address = info->bias + segment->p_vaddr;
    if (!address_range_holds(info->range, address) || !copy(stays_loaded, address, notes, size))
        return;
    const void *id = elf_find_build_id(segment, notes, size, &size);
    if (id) {
        info->build_id_size = MIN(size, DUMP_MAX_BUILD_ID);
        memcpy(info->build_id, id, info->build_id_size);
    }
}

/*
 * The loader reports a program with gaps between its segments one segment at a time, and without
 * its headers. The kernel says where those are.
 */
static size_t copy_segments(const struct module_info *info, bool is_program, bool stays_loaded,
                            ElfW(Phdr) segments[MAX_SEGMENTS])
{
    ElfW(Ehdr) header;
    uintptr_t address;
    size_t count;
    if (is_program) {
        address = getauxval(AT_PHDR);
        count = getauxval(AT_PHNUM);
    } else if (copy(stays_loaded, info->range.start, &header, sizeof(header)) &&
               elf_header_is_native(&header)) {
        address = info->range.start + header.e_phoff;
        count = header.e_phnum;
        /* patchelf may move them to where the file's offsets no longer match the addresses. */
        stays_loaded = stays_loaded && header.e_phoff + count * sizeof(*segments) <= MIN_PAGE_BYTES;
    } else {
        return 0;
    }
    count = MIN(count, MAX_SEGMENTS);
    return copy(stays_loaded, address, segments, count * sizeof(*segments)) ? count : 0;
}

static void read_segments(struct module_info *info, bool is_program, bool stays_loaded)
{
    ElfW(Phdr) segments[MAX_SEGMENTS];
    size_t count = copy_segments(info, is_program, stays_loaded, segments);
    size_t loads = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = info->bias + segment->p_vaddr;
        if (is_program) {
            info->range.start = MIN(info->range.start, page_round_down(start));
            info->range.end = MAX(info->range.end, start + segment->p_memsz);
        }
        if (loads < COUNT_OF(info->segment_ends))
            info->segment_ends[loads++] = page_round_up(start + segment->p_filesz);
    }
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_NOTE)
            find_build_id(&segments[i], stays_loaded, info);
    }
}

bool module_info_read(uintptr_t address, bool stays_loaded, struct module_info *info)
{
    struct loaded_module found;
    struct link_map map;
    if (!loader_find_module(address, &found) ||
        !copy(stays_loaded, (uintptr_t)found.map, &map, sizeof(map)) ||
        !copy_name(stays_loaded, (uintptr_t)map.l_name, info->loader_name))
        return false;
    info->range = found.range;
    info->bias = map.l_addr;
    info->build_id_size = 0;
    memset(info->segment_ends, 0, sizeof(info->segment_ends));
    read_segments(info, found.map == _r_debug.r_map, stays_loaded);
    return true;
}

/* A relative name may be from before a chdir, so the kernel is asked which file is mapped. */
static bool find_mapped_path(const struct module_info *info, char path[PATH_MAX])
{
    for (size_t i = 0; i < COUNT_OF(info->segment_ends); i++) {
        char link[64];
        text_format(link, sizeof(link), "/proc/self/map_files/%lx-%lx", info->range.start,
                    info->segment_ends[i]);
        long length = SYSCALL(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
        if (length > 0) {
            path[length] = '\0';
            return true;
        }
    }
    return false;
}

static void find_path(const struct module_info *info, char path[PATH_MAX])
{
    const char *name = info->loader_name;
    /* The kernel's program is the loader when that was run by name. */
    if (!name[0] && getauxval(AT_BASE))
        name = process.program;
    bool has_no_file = info->range.start == getauxval(AT_SYSINFO_EHDR);
    if (!module_path_is_lasting(name) && !has_no_file && find_mapped_path(info, path))
        return;
    if (name[0] == '/' || has_no_file) {
        text_format(path, PATH_MAX, "%s", name);
    } else {
        long length = SYSCALL(SYS_getcwd, path, PATH_MAX);
        length = MAX(length - 1, 0);
        text_format(path + length, PATH_MAX - length, "/%s", name[0] ? name : process.program);
    }
}

void module_file_find(const struct module_info *info, struct module_file *file)
{
    find_path(info, file->path);
    struct stat status = {0};
    if (!module_path_strip_deleted(file->path) && file->path[0] == '/')
        SYSCALL(SYS_newfstatat, AT_FDCWD, file->path, &status, 0);
    file->version = file_version_of(&status);
    if (process.recorder)
        handover_recall(info->loader_name, &file->version);
}
