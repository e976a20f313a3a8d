#include "preload/dump/module_info.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "preload/runtime/process.h"
#include "preload/sys/clock.h"
#include "preload/sys/loader.h"
#include "preload/sys/text.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_NOTE_BYTES = 1024,
};

static bool copy(bool is_pinned, uintptr_t address, void *buffer, size_t size)
{
    if (!is_pinned)
        return memory_read(address, buffer, size);
    memcpy(buffer, (const void *)address, size);
    return true;
}

static bool copy_name(bool is_pinned, uintptr_t address, char name[PATH_MAX])
{
    if (is_pinned) {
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

static void find_build_id(const ElfW(Phdr) * segment, bool is_pinned, struct module_info *facts)
{
    uint8_t notes[MAX_NOTE_BYTES];
    size_t size = MIN(segment->p_filesz, sizeof(notes));
    size_t padding = segment->p_align == 8 ? 7 : 3;
    uintptr_t address = facts->bias + segment->p_vaddr;
    if (!address_range_holds(facts->range, address) || !copy(is_pinned, address, notes, size))
        return;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof(note) <= size;) {
        memcpy(&note, notes + at, sizeof(note));
        size_t name_at = at + sizeof(note);
        size_t value_at = (name_at + note.n_namesz + padding) & ~padding;
        if (value_at + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
            memcmp(notes + name_at, "GNU", sizeof("GNU")) == 0) {
            facts->build_id_size = MIN(note.n_descsz, DUMP_MAX_BUILD_ID);
            memcpy(facts->build_id, notes + value_at, facts->build_id_size);
        }
        at = (value_at + note.n_descsz + padding) & ~padding;
    }
}

/*
 * The loader reports a program with gaps between its segments one segment at a time, and without
 * its headers. The kernel says where those are.
 */
static size_t copy_segments(const struct module_info *facts, bool is_program, bool is_pinned,
                            ElfW(Phdr) segments[MAX_SEGMENTS])
{
    ElfW(Ehdr) header;
    uintptr_t address;
    size_t count;
    if (is_program) {
        address = getauxval(AT_PHDR);
        count = getauxval(AT_PHNUM);
    } else if (copy(is_pinned, facts->range.start, &header, sizeof(header)) &&
               memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        address = facts->range.start + header.e_phoff;
        count = header.e_phnum;
        /* patchelf may move them to where the file's offsets no longer match the addresses. */
        is_pinned = is_pinned && header.e_phoff + count * sizeof(*segments) <= MIN_PAGE_BYTES;
    } else {
        return 0;
    }
    count = MIN(count, MAX_SEGMENTS);
    return copy(is_pinned, address, segments, count * sizeof(*segments)) ? count : 0;
}

static void read_segments(struct module_info *facts, bool is_program, bool is_pinned)
{
    ElfW(Phdr) segments[MAX_SEGMENTS];
    size_t count = copy_segments(facts, is_program, is_pinned, segments);
    size_t loads = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = facts->bias + segment->p_vaddr;
        if (is_program) {
            facts->range.start = MIN(facts->range.start, page_round_down(start));
            facts->range.end = MAX(facts->range.end, start + segment->p_memsz);
        }
        if (loads < COUNT_OF(facts->segment_ends))
            facts->segment_ends[loads++] = page_round_up(start + segment->p_filesz);
    }
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_NOTE)
            find_build_id(&segments[i], is_pinned, facts);
    }
}

bool module_info_read(uintptr_t address, bool is_pinned, struct module_info *facts)
{
    struct loaded_module found;
    struct link_map map;
    if (!loader_find_module(address, &found) ||
        !copy(is_pinned, (uintptr_t)found.map, &map, sizeof(map)) ||
        !copy_name(is_pinned, (uintptr_t)map.l_name, facts->loader_name))
        return false;
    facts->range = found.range;
    facts->bias = map.l_addr;
    facts->build_id_size = 0;
    memset(facts->segment_ends, 0, sizeof(facts->segment_ends));
    read_segments(facts, found.map == _r_debug.r_map, is_pinned);
    return true;
}

/* A relative name may be from before a chdir, so the kernel is asked which file is mapped. */
static bool find_mapped_path(const struct module_info *facts, char path[PATH_MAX])
{
    for (size_t i = 0; i < COUNT_OF(facts->segment_ends); i++) {
        char link[64];
        text_format(link, sizeof(link), "/proc/self/map_files/%lx-%lx", facts->range.start,
                    facts->segment_ends[i]);
        long length = SYSCALL(SYS_readlink, link, path, PATH_MAX - 1);
        if (length > 0) {
            path[length] = '\0';
            return true;
        }
    }
    return false;
}

static void find_path(const struct module_info *facts, char path[PATH_MAX])
{
    const char *name = facts->loader_name;
    /* The kernel's program is the loader when that was run by name. */
    if (!name[0] && getauxval(AT_BASE))
        name = process.program;
    bool has_no_file = facts->range.start == getauxval(AT_SYSINFO_EHDR);
    if (name[0] == '/' || has_no_file) {
        text_format(path, PATH_MAX, "%s", name);
    } else if (!find_mapped_path(facts, path)) {
        long length = SYSCALL(SYS_getcwd, path, PATH_MAX);
        length = MAX(length - 1, 0);
        text_format(path + length, PATH_MAX - length, "/%s", name[0] ? name : process.program);
    }
}

void module_file_find(const struct module_info *facts, struct module_file *file)
{
    find_path(facts, file->path);
    struct stat status = {0};
    if (file->path[0] == '/')
        SYSCALL(SYS_stat, file->path, &status);
    file->size = status.st_size;
    file->modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
}
