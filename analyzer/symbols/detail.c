/* How much is known of each module, and how the user can get more. */
#include <string.h>

#include "analyzer/symbols/debug_advice.h"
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

enum origin {
    ORIGIN_OWN,
    ORIGIN_DISTRIBUTION,
    ORIGIN_PACKAGE, /* of conda, pip or a vendor, which have no debug packages */
};

static enum origin origin_of(const struct module *module)
{
    /* pip may install under /usr/lib too. */
    if (is_distribution_path(module->path) && !strstr(module->path, "/site-packages/"))
        return ORIGIN_DISTRIBUTION;
    return is_installed_file(module->path) ? ORIGIN_PACKAGE : ORIGIN_OWN;
}

static char *advice_for(const struct symbols *symbols, enum module_detail detail,
                        enum origin origin, const char *const *paths, size_t count)
{
    if (origin == ORIGIN_DISTRIBUTION)
        return distribution_debug_advice(paths, count, symbols->options.debuginfod);
    if (origin == ORIGIN_PACKAGE)
        return xstrdup("it was packaged that way; --user-code charges its cost to your own lines, "
                       "and --by module adds it up");
    return xasprintf("build with -g%s, or pass --debug-dir with the debug file",
                     detail == MODULE_STRIPPED ? " and do not strip" : "");
}

/* One warning for all the modules that have this detail and origin. */
static void warn_about_kind(struct symbols *symbols, const struct module *const *modules,
                            size_t count, enum module_detail detail, enum origin origin)
{
    AUTO_FREE char *list = NULL;
    const char *paths[MAX_LISTED];
    size_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        const struct module *module = modules[i];
        const struct module_entry *entry = module_entry_of(module);
        if (!entry->has_file || entry->build.image || origin_of(module) != origin ||
            symbols_module_detail(symbols, module) != detail || has_libdw_error(entry) ||
            ++matches > MAX_LISTED)
            continue;
        paths[matches - 1] = module->path;
        AUTO_FREE char *before = list;
        list = before ? xasprintf("%s, %s", before, module->name) : xstrdup(module->name);
    }
    if (!matches)
        return;
    size_t listed = matches < MAX_LISTED ? matches : MAX_LISTED;
    AUTO_FREE char *more = matches > listed ? xasprintf(" and %zu more", matches - listed) : NULL;
    AUTO_FREE char *advice = advice_for(symbols, detail, origin, paths, listed);
    warnings_add(symbols->warnings, "no-debug-info", "no debug information for %s%s (%s); %s", list,
                 more ? more : "",
                 detail == MODULE_STRIPPED ? "stripped, so functions show as module+0xOFFSET"
                                           : "so no lines or inlined functions",
                 advice);
}

void symbols_warn_no_lines(struct symbols *symbols, const struct function *function)
{
    const struct module *module = function->module;
    enum module_detail detail = symbols_module_detail(symbols, module);
    AUTO_FREE char *advice = advice_for(symbols, detail, origin_of(module), &module->path, 1);
    warnings_add(symbols->warnings, "no-lines", "%s in %s has no source lines; %s",
                 symbols_short_name(symbols, function), module->name, advice);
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
    for (enum origin origin = ORIGIN_OWN; origin <= ORIGIN_PACKAGE; origin++) {
        warn_about_kind(symbols, modules, count, MODULE_STRIPPED, origin);
        /* A package's functions have their names, and nothing can be done about its lines. */
        if (origin != ORIGIN_PACKAGE)
            warn_about_kind(symbols, modules, count, MODULE_NAMES, origin);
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
