/* Recognizes SBCL, and turns addresses in Lisp code into script frames. */
#include <string.h>
#include <sys/auxv.h>

#include "preload/dump/message.h"
#include "preload/dump/script_code.h"
#include "preload/languages/sbcl/sbcl.h"
#include "preload/sys/elf.h"
#include "preload/unwind/caller.h"

enum {
    CACHE_BITS = 12
};

/* From an address, between two collections, to its function's key. A torn entry fails its check. */
struct cache_entry {
    _Atomic uint64_t key, check;
};

struct sbcl sbcl;
static struct cache_entry *cache;

static uint64_t hash_text(uint64_t hash, const struct sbcl_text *text)
{
    for (size_t i = 0; i < text->length; i++)
        hash = hash_add(hash, text->bytes[i]);
    return hash_add(hash, text->length);
}

/* The collector moves code, so a function's key is made of its name and file. 0 if unknown. */
static NOINLINE uint64_t describe(struct memory_reader *reader, struct writer *writer,
                                  uintptr_t address)
{
    struct sbcl_text name = {0}, file = {0};
    if (!sbcl_describe(reader, address, &name, &file))
        return 0;
    uint64_t key = hash_text(hash_text(0, &name), &file) | 2;
    if (script_code_find(key))
        return key;
    uint32_t id = script_code_id_for(key);
    if (id && WRITE_RECORD(writer, DUMP_SCRIPT_CODE, .id = id, .language = DUMP_LANGUAGE_LISP,
                           .line_format = DUMP_LINES_NONE, .name = {name.bytes, name.length},
                           .file = {file.bytes, file.length}, .lines = {name.bytes, 0}))
        script_code_remember(key, id);
    return key;
}

static uintptr_t name_frame(struct memory_reader *reader, struct writer *writer, uintptr_t address)
{
    if (!sbcl_is_lisp_code(address) && !sbcl_is_callback(address))
        return address;
    /* Packages have no names until Lisp has started. */
    bool is_lasting = address >= *sbcl.text_start && address < *sbcl.core_text_end;
    uint64_t epoch = !*sbcl.packages ? 0 : is_lasting ? 1 : 2 + (uint64_t)*sbcl.collections;
    uint64_t place = hash_add(hash_add(0, address), epoch);
    struct cache_entry *entry = &cache[place >> (64 - CACHE_BITS)];
    uint64_t key = entry->key;
    bool is_cached = (entry->check ^ key) == place;
    uint32_t id = is_cached && key ? script_code_find(key) : 0;
    if (!is_cached || (key && !id)) {
        entry->key = key = describe(reader, writer, address);
        entry->check = place ^ key;
        id = key ? script_code_find(key) : 0;
    }
    return id ? dump_script_frame(id, 0) : address;
}

/* The runtime exports no version, but has it as a string, perhaps with a suffix such as ".debian".
 */
static bool is_known_version(uintptr_t bias)
{
    static const char plain[] = "\0002.2.9", suffixed[] = "\0002.2.9.";
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    for (size_t i = 0; ARCH_ELF_MACHINE == EM_X86_64 && i < getauxval(AT_PHNUM); i++) {
        const void *start = (const void *)(bias + segments[i].p_vaddr);
        size_t size = segments[i].p_filesz;
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == PF_R &&
            (memmem(start, size, plain, sizeof(plain)) ||
             memmem(start, size, suffixed, sizeof(suffixed) - 1)))
            return true;
    }
    return false;
}

static bool find_variables(const struct elf_dynamic *dynamic)
{
#define FIND(field, name) (sbcl.field = elf_dynamic_find(dynamic, name))
    return FIND(text_start, "TEXT_SPACE_START") && FIND(text_end, "text_space_highwatermark") &&
           FIND(fixed_start, "FIXEDOBJ_SPACE_START") && FIND(fixed_end, "fixedobj_free_pointer") &&
           FIND(dynamic_start, "DYNAMIC_SPACE_START") && FIND(dynamic_size, "dynamic_space_size") &&
           FIND(routines_start, "asm_routines_start") && FIND(routines_end, "asm_routines_end") &&
           FIND(core_text_end, "tlsf_mem_start") && FIND(static_end, "static_space_free_pointer") &&
           FIND(packages, "lisp_package_vector") && FIND(collections, "n_gcs");
#undef FIND
}

extern HIDDEN const struct interpreter sbcl_interpreter;

static bool attach(const struct loaded_module *module, bool is_late)
{
    if (is_late || module->map != _r_debug.r_map)
        return false;
    struct elf_dynamic dynamic = elf_dynamic_read(module->map->l_addr, module->map->l_ld);
    if (!elf_dynamic_search(&dynamic, "sbcl_runtime"))
        return false;
    if (!is_known_version(module->map->l_addr) || !find_variables(&dynamic)) {
        message_send(process.is_first ? MESSAGE_STDERR : MESSAGE_DUMP,
                     "cannot read the frames of this SBCL (only 2.2.9 on x86-64 is supported), so "
                     "Lisp code has no names");
        return true;
    }
    sbcl.runtime = module->range;
    if ((cache = memory_map(sizeof(*cache) << CACHE_BITS))) {
        unwind_runtime_rule = sbcl_frame_rule;
        interpreter_current = &sbcl_interpreter;
    }
    return true;
}

const struct interpreter sbcl_interpreter = {
    .attach = attach,
    .name_frame = name_frame,
};
