/*
 * Names and lines for addresses: the only way in to this directory.
 *
 * Everything returned here belongs to the `symbols` object and lives until it is destroyed.
 * Modules, functions, locations and file names are interned, so equal pointers are equal things.
 * A lookup never fails: what cannot be known is left unnamed, and a warning says why. One thread
 * at a time may call in.
 */
#ifndef PROFINJ_SYMBOLS_SYMBOLS_H
#define PROFINJ_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analyzer/arch/arch.h"
#include "analyzer/base/warnings.h"
#include "preload/common/address_range.h"

/* Starts as all zero. What it points to must outlive the `symbols` object. */
struct symbols_options {
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *const *source_maps; /* each is OLD=NEW */
    size_t source_map_count;
    const char *sysroot;
    bool debuginfod;
    bool no_inline;
    bool merge_templates;
};

struct symbols;

struct symbols *symbols_create(const struct symbols_options *options, struct warnings *warnings);
void symbols_destroy(struct symbols *symbols);

/* What a dump says of a module. All of it is copied. */
struct module_info {
    const struct arch *arch;
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size;
    uint64_t mtime_ns;
    const void *image; /* for a module with no file, as the vDSO */
    size_t image_size;
    const char *run_directory; /* the directory that holds the dump */
    bool is_program;
};

/* One build of a program or library, in however many processes. */
struct module {
    uint32_t id;             /* 0, 1, 2... */
    const char *name;        /* "libc.so.6", "[vdso]", "[jit]", "[unknown]" */
    const char *path;        /* as recorded */
    const char *build_id;    /* in hex; "" if it has none */
    const struct arch *arch; /* NULL for "[jit]" and "[unknown]" */
    bool is_program;
    bool is_system;       /* a library that came with the system or a package manager */
    bool is_generated;    /* holds what JIT compilers made */
    bool is_script;       /* "[python]": holds a language's own frames, whose addresses are lines */
    bool is_interpreter;  /* native code that script frames take the place of */
    const char *language; /* "Perl" for an interpreter of that language; else NULL */
};

/* An inlined function is a function of its own; `.cold` and `.isra` pieces are not. */
struct function {
    uint32_t id; /* 0, 1, 2... */
    /*
     * Demangled and whole, "ns::sum<int>(int const*, int)", or else "module+0xOFFSET". Not unique:
     * two static functions may share it.
     */
    const char *name;
    const struct module *module;
    const char *file; /* where it is defined; NULL if unknown */
    uint32_t line;    /* its first line; 0 if unknown */
    bool is_named;    /* false for "module+0xOFFSET" */
};

struct frame {
    const struct function *function;
    const char *file; /* NULL if unknown */
    uint32_t line;    /* 0 if unknown. In all but the innermost frame, the line of the call */
    bool is_inlined;  /* into the next frame */
    bool is_system;   /* in a system library or from a system header: not the user's code */
    bool is_inferred; /* it left the stack by a tail call, and DWARF call sites restored it */
    bool is_folded;   /* it stands for several functions that the linker made one */
};

/* The frames at one address, innermost first. There is at least one. */
struct location {
    const struct module *module;
    uint64_t address; /* module-relative; absolute in generated or unknown code */
    size_t frame_count;
    struct frame frames[];
};

/* Equal information gives the same module. Its file is opened when first needed. */
const struct module *symbols_module(struct symbols *symbols, const struct module_info *info);

/* `address` is a dump's frame less the load bias; nothing more is subtracted. Memoized. */
const struct location *symbols_lookup(struct symbols *symbols, const struct module *module,
                                      uint64_t address);

/*
 * Says that symbols_lookup will be asked for this address. Calling it for all of them first is
 * optional, and lets the first lookup do the slow work for all on every core.
 */
void symbols_expect(struct symbols *symbols, const struct module *module, uint64_t address);

enum {
    MAX_TAIL_CALLS = 16
};

/*
 * Uses the call site at `caller` for two things. It fills `inferred` with the frames that tail
 * calls removed between the two, outermost first, and returns their number. If `*callee` is folded
 * code, it replaces that by the function that was called. A NULL `callee` stands for malloc and its
 * kin.
 */
size_t symbols_complete_call(struct symbols *symbols, const struct location *caller,
                             const struct location **callee,
                             const struct location *inferred[MAX_TAIL_CALLS]);

/* The length of its name; for an OpenMP region, of the name of the function that holds it. */
size_t function_owner_length(const struct function *function);

/* Whether `region` is an OpenMP region that was written in the function of this name. */
bool function_is_region_of(const struct function *region, const char *name);

/* A frame that stands for no code, as "[truncated]". Its module is "[unknown]". */
const struct location *symbols_placeholder(struct symbols *symbols, const char *name);

/* Ids are below these counts. */
size_t symbols_function_count(const struct symbols *symbols);
size_t symbols_module_count(const struct symbols *symbols);

/* The module after `previous`, or the first for NULL; NULL after the last. */
const struct module *symbols_next_module(const struct symbols *symbols,
                                         const struct module *previous);

/*
 * The name for text: "ns::sum" where that is enough, and longer where another function looked up
 * so far would read the same. Ask after all lookups, or it is slow.
 */
const char *symbols_short_name(struct symbols *symbols, const struct function *function);

/* How much is known of a module. Asking opens it. */
enum module_detail {
    MODULE_MISSING,  /* the file is gone, damaged or another build */
    MODULE_STRIPPED, /* exported names only */
    MODULE_NAMES,
    MODULE_LINES, /* for most of the addresses looked up so far */
};

enum module_detail symbols_module_detail(struct symbols *symbols, const struct module *module);

/*
 * Warns that these modules lack names or lines, and says how to get them. Pass those that hold a
 * noticeable share of the report; any that have lines are left out.
 */
void symbols_warn_undetailed(struct symbols *symbols, const struct module *const *modules,
                             size_t count);

/* Warns that a function of native code has no lines, and says how to get them. */
void symbols_warn_no_lines(struct symbols *symbols, const struct function *function);

/* Generated code. */

/* What a dump says of its process. All of it is copied. */
struct jit_process {
    const char *run_directory;
    const char *host;
    uint32_t pid;
    uint64_t start_realtime_ns;
    uint64_t start_monotonic_ns;
    uint64_t end_realtime_ns; /* 0 if it is not known to have ended */
    const char *directory;    /* the working directory at start, or NULL */
    const char *jitdump_path; /* of a mapped file named jit-PID.dump, or NULL */
    bool has_jit_option;      /* it ran under `record --jit` */
};

/* One version of a generated function. */
struct jit_code {
    const struct function *function; /* shared by all versions */
    const char *label;               /* as the runtime wrote it, with its mark of the tier */
    uint64_t address;
    uint64_t size;
    uint32_t tid;     /* of the thread that compiled it; 0 in a perf map */
    bool is_moved;    /* an earlier version at a new address, and no compilation */
    bool has_time;    /* false in a perf map */
    uint64_t load_ns; /* since the dump's start */
};

/* The generated code of one process image. Its files are read when first needed. */
struct jit;

struct jit *symbols_jit(struct symbols *symbols, const struct jit_process *info);

/*
 * For an address in no module, at `time_ns` since the dump's start. Where no generated code was
 * there, the frame is "[unknown]+0xADDRESS".
 */
const struct location *jit_lookup(struct jit *jit, uint64_t address, uint64_t time_ns);

/* Every version, in the order of loading. */
const struct jit_code *jit_list(struct jit *jit, size_t *count);

/* Code and source. */

/* The module's bytes from `address` to the end of their segment; empty where there are none. */
struct cursor symbols_code(struct symbols *symbols, const struct module *module, uint64_t address);

/*
 * The ranges of the compiled function that holds `address`, with all that is inlined into it and
 * its cold part, in order. Returns their number; the caller frees `*ranges`.
 */
size_t symbols_function_ranges(struct symbols *symbols, const struct module *module,
                               uint64_t address, struct address_range **ranges);

/* The module's `main`, and what each std::thread runs. Returns their number. Free `*addresses`. */
size_t symbols_thread_bodies(struct symbols *symbols, const struct module *module,
                             uint64_t **addresses);

/* The name and range of the global or static variable at `address`; NULL if there is none. */
const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t address,
                             struct address_range *range);

/*
 * The name of the user's struct or class of this size in the unit that holds `code_address`; NULL
 * if there is none, or more than one.
 */
const char *symbols_struct_of_size(struct symbols *symbols, const struct module *module,
                                   uint64_t code_address, uint64_t size);

/* Where a frame's source file can be read on this machine, or NULL. */
const char *symbols_source_path(struct symbols *symbols, const struct module *module,
                                const char *file);

/* When the module's file was written, in ns since 1970; 0 if unknown. */
uint64_t symbols_module_mtime_ns(const struct module *module);

/* Saving copies of the files that a run needs. */

/*
 * Copies the user's binaries among all modules so far into the cache, and each process's perf map
 * and jitdump into its run's directory. Cheap when that was done before, and silent where it
 * cannot write. Every command that reads a run calls it once.
 */
void symbols_keep(struct symbols *symbols);

/*
 * Copies an open module of a running program into the cache, unless it is a system library of this
 * mount namespace. `path` is the one that the program opened. Any thread may call it.
 */
void symbols_keep_open_file(int fd, const char *path);

/*
 * These two copy the files of a module, and those of all generated code, into the directories of
 * their runs. They return NULL, or a line on what failed, which the caller frees. A module whose
 * files are missing gets a warning instead.
 */
char *symbols_pack(struct symbols *symbols, const struct module *module, uint64_t *size);
char *symbols_pack_generated(struct symbols *symbols);

#endif
