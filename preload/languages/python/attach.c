/* Recognizes CPython by its exported symbols, and finds the layout of its version. */
#include <string.h>

#include "preload/dump/message.h"
#include "preload/languages/python/python.h"
#include "preload/sys/elf.h"
#include "preload/sys/next.h"

enum {
    MAX_MEMBERS = 64,
    MAX_OFFSET = 1 << 15,
};

struct python python;
_Atomic uintptr_t python_known_pages[KNOWN_PAGE_SLOTS];

uint64_t python_read_word(struct memory_reader *reader, uintptr_t address)
{
    uint64_t word;
    return address && memory_reader_word(reader, address, &word) ? word : 0;
}

/* A program that embeds libpython may have its own copy of a variable, which is the one in use. */
static uintptr_t find_variable(const struct elf_dynamic *dynamic, const char *name)
{
    return (uintptr_t)(python.is_late ? elf_dynamic_find(dynamic, name) : next_find_first(name));
}

static struct address_range range_at(uintptr_t start, const struct elf_dynamic *dynamic,
                                     const char *name)
{
    size_t size = dynamic->symbols[elf_dynamic_search(dynamic, name)].st_size;
    return (struct address_range){start, start + size};
}

/* Py_Version came with 3.11. The two before are told by a function that each added. 0 if older. */
static unsigned find_minor_version(const struct elf_dynamic *dynamic)
{
    const unsigned long *version = elf_dynamic_find(dynamic, "Py_Version");
    if (version)
        return *version >> 24 == 3 ? *version >> 16 & 0xff : 0;
    if (elf_dynamic_search(dynamic, "Py_NewRef"))
        return 10;
    return elf_dynamic_search(dynamic, "PyCMethod_New") ? 9 : 0;
}

static bool find_symbols(const struct elf_dynamic *dynamic)
{
    static const char evaluator[] = "_PyEval_EvalFrameDefault", runtime[] = "_PyRuntime";
    python.evaluator =
        range_at((uintptr_t)elf_dynamic_find(dynamic, evaluator), dynamic, evaluator);
    python.runtime = range_at(find_variable(dynamic, runtime), dynamic, runtime);
    python.code_type = find_variable(dynamic, "PyCode_Type");
    python.string_type = find_variable(dynamic, "PyUnicode_Type");
    python.bytes_type = find_variable(dynamic, "PyBytes_Type");
    python.own_thread_state = elf_dynamic_find(dynamic, "PyGILState_GetThisThreadState");
    python.main_interpreter = elf_dynamic_find(dynamic, "PyInterpreterState_Main");
    unsigned minor = python.layout.minor;
    python.is_finalizing =
        elf_dynamic_find(dynamic, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
    if (minor < 12)
        python.gil_holder = elf_dynamic_find(dynamic, "_PyThreadState_UncheckedGet");
    return python.runtime.start && python.code_type && python.own_thread_state &&
           python.main_interpreter && python.is_finalizing && (minor >= 12 || python.gil_holder);
}

/* Replaces each position in _Py_DebugOffsets with the offset that is there. */
static bool read_debug_offsets(struct memory_reader *reader)
{
    uint64_t cookie = python_read(reader, python.runtime.start);
    uint16_t offsets[sizeof(python.layout.offsets) / sizeof(uint16_t)];
    memcpy(offsets, &python.layout.offsets, sizeof(offsets));
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        uint64_t offset = offsets[i] ? python_read(reader, python.runtime.start + offsets[i]) : 0;
        if (offset >= MAX_OFFSET)
            return false;
        offsets[i] = offset;
    }
    memcpy(&python.layout.offsets, offsets, sizeof(offsets));
    return memcmp(&cookie, "xdebugpy", sizeof(cookie)) == 0;
}

/* The offset of an attribute of code objects, or 0. */
static uint64_t find_member(struct memory_reader *reader, const char *name)
{
    uintptr_t member = python_read(reader, python.code_type + TYPE_MEMBERS);
    for (int i = 0; i < MAX_MEMBERS && python_read(reader, member); i++, member += MEMBER_BYTES) {
        if (memory_reader_has_text(reader, python_read(reader, member), name))
            return python_read(reader, member + MEMBER_OFFSET);
    }
    return 0;
}

/* A build that traces references has a longer object header, and fails at the type's name. */
static bool read_code_type(struct memory_reader *reader)
{
    if (!memory_reader_has_text(reader, python_read(reader, python.code_type + TYPE_NAME), "code"))
        return false;
    unsigned minor = python.layout.minor;
    python.code_name = find_member(reader, minor < 11 ? "co_name" : "co_qualname");
    python.code_file = find_member(reader, "co_filename");
    python.code_first_line = find_member(reader, "co_firstlineno");
    python.code_lines = find_member(reader, minor < 10 ? "co_lnotab" : "co_linetable");
    python.code_instructions = python_read(reader, python.code_type + TYPE_BASIC_SIZE);
    return python.code_name && python.code_file && python.code_first_line && python.code_lines;
}

/* Returns why the frames cannot be read, or NULL. */
static const char *find_layout(const struct elf_dynamic *dynamic)
{
    unsigned minor = find_minor_version(dynamic);
    for (size_t i = 0; i < COUNT_OF(python_layouts); i++) {
        if (python_layouts[i].minor == minor)
            python.layout = python_layouts[i];
    }
    if (!python.layout.minor)
        return "only CPython 3.9 to 3.14 is supported";
    static const char unknown[] = "this build has an unknown layout";
    if (!find_symbols(dynamic))
        return unknown;
    struct memory_reader reader;
    memory_reader_init(&reader);
    if (minor >= FIRST_DEBUG_OFFSETS_MINOR) {
        if (!read_debug_offsets(&reader))
            return unknown;
        if (python_read(&reader, python.runtime.start + DEBUG_FREE_THREADED))
            return "free-threaded builds are not supported";
    }
    const struct python_offsets *offsets = &python.layout.offsets;
    uint32_t last_link = MAX(offsets->frame_previous, offsets->frame_code);
    uint32_t last_value = MAX(offsets->frame_position, offsets->frame_owner);
    python.frame_bytes = MAX(last_link, last_value) + sizeof(uint64_t);
    return read_code_type(&reader) ? NULL : unknown;
}

extern HIDDEN const struct interpreter python_interpreter;

static bool attach(const struct loaded_module *module, bool is_late)
{
    struct elf_dynamic dynamic = elf_dynamic_read(module->map->l_addr, module->map->l_ld);
    if (!elf_dynamic_search(&dynamic, "PyEval_EvalCode"))
        return false;
    python = (struct python){.map = module->map, .is_late = is_late, .module = module->range};
    const char *problem = find_layout(&dynamic);
    if (problem) {
        message_send(
            process.is_first ? MESSAGE_STDERR : MESSAGE_DUMP,
            "cannot read the frames of this Python (%s), so stacks have native frames only",
            problem);
        return true;
    }
    python_watch_code_objects();
    interpreter_current = &python_interpreter;
    return true;
}

/* The GIL's mutexes and condition variables are the only ones inside _PyRuntime. */
static bool is_global_lock(uintptr_t address)
{
    return address_range_holds(python.runtime, address);
}

const struct interpreter python_interpreter = {
    .library_name = "libpython",
    .attach = attach,
    .before_main = python_hook_allocator,
    .walk = python_walk,
    .is_global_lock = is_global_lock,
};
