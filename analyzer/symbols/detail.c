/* How much is known of each module, and how the user can get more. */
#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/system_code.h"

enum {
    MAX_LISTED = 6
};

enum module_detail symbols_module_detail(struct symbols *symbols, const struct module *module)
{
    if (module->is_script)
        return MODULE_LINES;
    const struct image *image = symbols_image(symbols, module);
    if (!image)
        return module->is_generated ? MODULE_NAMES : MODULE_MISSING;
    enum module_detail detail = image_detail(image);
    /* The DWARF may be only that of a static library, as of Rust's std. */
    bool lacks_lines = detail == MODULE_LINES && module_entry_of(module)->source_balance < 0;
    return lacks_lines ? MODULE_NAMES : detail;
}

/* Such a module has debug information, and a warning of its own. */
static bool has_libdw_error(const struct module_entry *entry)
{
    return entry->image->debug && debug_info_libdw_error(entry->image->debug);
}

/* The names of those modules that have this detail and origin, or NULL if there are none. */
static char *list_modules(struct symbols *symbols, const struct module *const *modules,
                          size_t count, enum module_detail detail, bool is_installed)
{
    char *list = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        const struct module *module = modules[i];
        const struct module_entry *entry = module_entry_of(module);
        if (!entry->has_file || entry->build.image ||
            (module->is_system || is_distribution_path(module->path)) != is_installed ||
            symbols_module_detail(symbols, module) != detail || has_libdw_error(entry) ||
            ++matches > MAX_LISTED)
            continue;
        AUTO_FREE char *before = list;
        list = before ? xasprintf("%s, %s", before, module->name) : xstrdup(module->name);
    }
    if (matches <= MAX_LISTED)
        return list;
    AUTO_FREE char *first = list;
    return xasprintf("%s and %zu more", first, matches - MAX_LISTED);
}

static void warn_if_unread(struct symbols *symbols, const struct module *module)
{
    if (module->is_interpreter && !symbols->has_scripts)
        warnings_add(symbols->warnings, "unread-runtime",
                     "no %s frames were recorded, so stacks show the interpreter's functions; "
                     "`profinj info` has the library's messages and PROFINJ_INTERPRETERS",
                     module->language);
    else if (module->language && !module->is_interpreter)
        warnings_add(symbols->warnings, "unread-runtime",
                     "profinj cannot read %s's frames, so stacks show the interpreter's functions "
                     "and not the script's; the language's own profiler has those",
                     module->language);
}

void symbols_warn_undetailed(struct symbols *symbols, const struct module *const *modules,
                             size_t count)
{
    static const char install[] =
        "install the -dbgsym, -dbg or -debuginfo package, or pass --debuginfod";
    static const char stripped[] = "stripped, so functions show as module+0xOFFSET";
    static const char lineless[] = "so no lines or inlined functions";
    static const struct {
        enum module_detail detail;
        bool is_installed;
        const char *effect;
        const char *advice;
    } cases[] = {
        {MODULE_STRIPPED, false, stripped,
         "build with -g and do not strip, or pass --debug-dir with the debug file"},
        {MODULE_STRIPPED, true, stripped, install},
        {MODULE_NAMES, false, lineless, "build with -g, or pass --debug-dir with the debug file"},
        {MODULE_NAMES, true, lineless, install},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_FREE char *list =
            list_modules(symbols, modules, count, cases[i].detail, cases[i].is_installed);
        if (list)
            warnings_add(symbols->warnings, "no-debug-info", "no debug information for %s (%s); %s",
                         list, cases[i].effect, cases[i].advice);
    }
    for (size_t i = 0; i < count; i++) {
        if (modules[i] == symbols->unknown && symbols->has_unknown_code)
            warnings_add(symbols->warnings, "unnamed-code",
                         "some code lies in no file and has no name; %s",
                         symbols->lacks_jit_option
                             ? "if a JIT compiler made it, run again under `profinj record --jit`"
                             : "the runtime that made it did not name it");
        warn_if_unread(symbols, modules[i]);
    }
}
