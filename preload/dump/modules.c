#include "preload/dump/modules.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "preload/dump/kept_records.h"
#include "preload/dump/module_info.h"
#include "preload/dump/process.h"
#include "preload/dump/ring.h"
#include "preload/dump/stacks.h"
#include "preload/sys/loader.h"
#include "preload/sys/text.h"
#include "preload/unwind/rules/jit_objects.h"

enum {
    MAX_MODULES = 4096,
    SLOT_FREE = 0,
    SLOT_FILLING = 1,
    OBJECT_BYTES_IN_RECORD = 8192,
    OBJECTS_SHARE = 4,
};

/* A module that the dump has. Two threads may add one twice, which does no harm. */
struct slot {
    _Atomic uintptr_t start; /* stored last */
    uintptr_t end;
    uint64_t identity; /* 0 for a module that was there at the start */
    _Atomic bool is_handed_over;
};

static struct slot slots[MAX_MODULES];
static _Atomic unsigned slots_used;
static _Atomic bool has_vdso_image;
static _Atomic uint64_t kept_object_bytes;
static uintptr_t vdso_start;
static uintptr_t program_address;
static uintptr_t allocator_address;
static void (*listener)(uintptr_t address, const char *name);

struct address_range modules_range_of(const void *code)
{
    struct loaded_module found;
    return loader_find_module((uintptr_t)code, &found) ? found.range : (struct address_range){0};
}

static struct slot *find_slot(uintptr_t address)
{
    for (unsigned i = 0; i < slots_used; i++) {
        uintptr_t start = slots[i].start;
        if (start > SLOT_FILLING && address >= start && address < slots[i].end)
            return &slots[i];
    }
    return NULL;
}

static struct slot *take_slot(void)
{
    for (unsigned i = 0; i < MAX_MODULES; i++) {
        uintptr_t expected = SLOT_FREE;
        if (slots[i].start != SLOT_FREE ||
            !atomic_compare_exchange_strong(&slots[i].start, &expected, SLOT_FILLING))
            continue;
        ATOMIC_RAISE(&slots_used, i + 1);
        return &slots[i];
    }
    return NULL;
}

/* Tells a module from another that was loaded in its place. */
static uint64_t identity_of(const struct module_info *module)
{
    uint64_t hash = text_hash(module->range.end, module->loader_name);
    for (size_t i = 0; i < module->build_id_size; i++)
        hash = hash * 257 + module->build_id[i];
    return hash | 1;
}

static uint32_t flags_of(const struct module_info *module)
{
    return (address_range_holds(module->range, program_address) ? DUMP_MODULE_PROGRAM : 0) |
           (modules_is_own_code(module->range.start) ? DUMP_MODULE_PROFILER : 0) |
           (module->range.start == vdso_start ? DUMP_MODULE_VDSO : 0) |
           (address_range_holds(module->range, allocator_address) ? DUMP_MODULE_ALLOCATOR : 0);
}

static bool write_module(struct writer *writer, const struct module_info *module)
{
    struct module_file file;
    module_file_find(module, &file);
    return WRITE_RECORD(writer, DUMP_MODULE, .start = module->range.start, .end = module->range.end,
                        .bias = module->bias, .flags = flags_of(module),
                        .file_size = file.version.size, .mtime_ns = file.version.modified_ns,
                        .build_id = {module->build_id, module->build_id_size},
                        .path = {file.path, strlen(file.path)});
}

static NOINLINE void record(struct writer *writer, uintptr_t address, bool is_pinned)
{
    struct module_info module;
    if (find_slot(address) || !module_info_read(address, is_pinned, &module))
        return;
    struct slot *slot = take_slot();
    if (!slot) {
        dump_count_loss(DUMP_LOSS_MODULES);
        return;
    }
    slot->end = module.range.end;
    slot->is_handed_over = false;
    slot->identity = is_pinned ? 0 : identity_of(&module);
    slot->start = write_module(writer, &module) ? module.range.start : SLOT_FREE;
    jit_objects_search_module(address);
    if (listener && !is_pinned)
        listener(address, module.loader_name);
}

void modules_set_listener(void (*new_listener)(uintptr_t address, const char *name))
{
    listener = new_listener;
}

/*
 * The vDSO has no file. Its image is large, so it is written only once a stack has a frame in it.
 */
static void keep_vdso_image(struct writer *writer, uintptr_t address)
{
    if (has_vdso_image || !vdso_start || address - vdso_start >= DUMP_MAX_TEXT)
        return;
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)vdso_start;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    if (address - vdso_start < size && !atomic_exchange(&has_vdso_image, true))
        WRITE_RECORD(writer, DUMP_MODULE_IMAGE, .start = vdso_start, .image = {image, size});
}

/* Only a module that a stack passes through needs names, so start-up pays nothing for this. */
static NOINLINE void hand_over(uintptr_t address)
{
    struct slot *slot = find_slot(address);
    struct module_info module;
    if (!slot || slot->is_handed_over || atomic_exchange(&slot->is_handed_over, true) ||
        modules_is_own_code(address) || slot->start == vdso_start || !handover_is_allowed() ||
        !module_info_read(address, false, &module))
        return;
    struct module_file file;
    module_file_find(&module, &file);
    if (!handover_send(file.path))
        handover_send(module.loader_name[0] ? module.loader_name : "/proc/self/exe");
}

/* Under PROFINJ_KEEP objects stay for ever, so they get only a part of the table of kept records.
 */
static bool take_room_for_object(size_t size)
{
    if (!ring_is_on() || atomic_fetch_add(&kept_object_bytes, size) + size <=
                             kept_records_capacity() / OBJECTS_SHARE)
        return true;
    kept_object_bytes -= size;
    dump_count_loss(DUMP_LOSS_KEPT);
    return false;
}

static NOINLINE void keep_jit_object(struct writer *writer, uintptr_t address)
{
    if (find_slot(address))
        return;
    struct memory_reader reader;
    memory_reader_init(&reader);
    struct jit_object *object = jit_objects_find(&reader, address);
    if (!object || atomic_exchange(&object->is_in_dump, true))
        return;
    uint8_t bytes[OBJECT_BYTES_IN_RECORD];
    size_t size = object->image.end - object->image.start;
    if (!take_room_for_object(size))
        return;
    for (size_t offset = 0; offset < size; offset += sizeof(bytes)) {
        size_t length = MIN(size - offset, sizeof(bytes));
        if (memory_reader_copy(&reader, object->image.start + offset, length, bytes) != length ||
            !WRITE_RECORD(writer, DUMP_JIT_OBJECT, .id = (uintptr_t)object, .size = size,
                          .offset = offset, .bytes = {bytes, length}))
            return;
    }
}

void modules_note(struct writer *writer, uintptr_t address)
{
    if (address < DUMP_FRAME_FIRST_ADDRESS || dump_frame_is_script(address))
        return;
    record(writer, address, false);
    keep_vdso_image(writer, address);
    if (jit_objects_exist())
        keep_jit_object(writer, address);
    if (process.recorder)
        hand_over(address);
}

void modules_start(struct writer *writer, uintptr_t malloc_address)
{
    memset(slots, 0, slots_used * sizeof(*slots));
    slots_used = 0;
    has_vdso_image = false;
    jit_objects_reset_dumped();
    kept_object_bytes = 0;
    allocator_address = malloc_address;
    if (process.is_forked) {
        /* The fork may have caught another thread changing the loader's list. */
        record(writer, program_address, true);
        record(writer, allocator_address, true);
        return;
    }
    vdso_start = getauxval(AT_SYSINFO_EHDR);
    program_address = (uintptr_t)_r_debug.r_map->l_ld;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        record(writer, (uintptr_t)map->l_ld, true);
}

static bool is_still_loaded(uintptr_t start, uint64_t identity)
{
    struct module_info module;
    if (identity == 0)
        return modules_range_of((const void *)start).end != 0;
    return module_info_read(start, false, &module) && identity_of(&module) == identity;
}

void modules_record_unloaded(struct writer *writer)
{
    for (unsigned i = 0; i < slots_used; i++) {
        struct address_range range = {.start = slots[i].start};
        range.end = slots[i].end;
        if (range.start <= SLOT_FILLING || is_still_loaded(range.start, slots[i].identity) ||
            !atomic_compare_exchange_strong(&slots[i].start, &range.start, SLOT_FILLING))
            continue;
        WRITE_RECORD(writer, DUMP_MODULE_END, .start = range.start);
        unwind_forget(range.start, range.end);
        stacks_forget(range);
        slots[i].start = SLOT_FREE;
    }
}
