/* Where source files are on this machine. */
#include "analyzer/symbols/internal.h"

/* `file` with the OLD of "OLD=NEW" replaced, or NULL if it does not lie there. */
static char *apply_map(const char *map, const char *file)
{
    const char *equals = strchr(map, '=');
    if (!equals)
        return NULL;
    AUTO_FREE char *typed = xstrndup(map, equals - map);
    AUTO_FREE char *old = path_resolve(NULL, typed);
    size_t length = strlen(old);
    bool is_inside = length == 0
                         ? file[0] != '/'
                         : starts_with(file, old) &&
                               (!file[length] || file[length] == '/' || old[length - 1] == '/');
    if (!is_inside)
        return NULL;
    return path_resolve(equals + 1, file + length + (file[length] == '/'));
}

const char *symbols_mapped_file(struct symbols *symbols, const char *file)
{
    for (size_t i = 0; file && i < symbols->options.source_map_count; i++) {
        AUTO_FREE char *mapped = apply_map(symbols->options.source_maps[i], file);
        if (mapped)
            return registry_text(&symbols->registry, mapped);
    }
    return registry_text(&symbols->registry, file);
}

const char *symbols_source_path(struct symbols *symbols, const struct module *module,
                                const char *file)
{
    if (!file)
        return NULL;
    AUTO_PATHS struct path_list list = {0};
    if (symbols->options.sysroot)
        path_list_add(&list, "%s/%s", symbols->options.sysroot, file);
    path_list_add(&list, "%s", file);
    /* A build with -ffile-prefix-map leaves paths that are relative to its tree. */
    AUTO_FREE char *directory = path_directory(module->path);
    if (file[0] != '/' && !module->is_system) {
        path_list_add(&list, "%s/%s", directory, file);
        path_list_add(&list, "%s/../%s", directory, file);
    }
    for (size_t i = 0; i < list.count; i++) {
        if (file_is_regular(list.paths[i]))
            return registry_text(&symbols->registry, list.paths[i]);
    }
    return NULL;
}
