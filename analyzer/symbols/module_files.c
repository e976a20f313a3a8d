#include "analyzer/symbols/module_files.h"

#include <errno.h>
#include <libdeflate.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/debuginfod.h"
#include "analyzer/symbols/search_paths.h"
#include "analyzer/symbols/store.h"

enum {
    PACKAGE_SLOT_SIZE = 12 /* in the index of a .dwp file: an id and a row number */
};

/* A higher value means more symbols or debug information. */
static int richness(const struct elf_file *file)
{
    if (!file)
        return -1;
    int detail = elf_file_find(file, ".debug_info") ? 2 : elf_file_find(file, ".symtab") != NULL;
    return 2 * detail + !file->is_damaged;
}

static bool has_code(const struct elf_file *file)
{
    const struct range_entry *first = file->code.entries;
    return !first || file->sections[first->value].header.sh_type != SHT_NOBITS;
}

static bool is_satisfied(const struct module_files *files)
{
    const struct elf_file *dwarf = module_files_dwarf(files);
    return files->binary && !files->binary->is_damaged && dwarf && !dwarf->is_damaged;
}

/* Takes over a file of the right build, and keeps it if it adds something. */
static void adopt(struct module_files *files, struct elf_file *file)
{
    struct elf_file **slot = NULL;
    if (has_code(file) && (!files->binary || (files->binary->is_damaged && !file->is_damaged)))
        slot = &files->binary;
    else if (richness(file) > richness(files->binary) && richness(file) > richness(files->debug))
        slot = &files->debug;
    elf_file_destroy(slot ? *slot : file);
    if (slot)
        *slot = file;
}

static void try_paths(struct module_files *files, const struct path_list *list,
                      bool (*matches)(const struct build *, const struct elf_file *))
{
    for (size_t i = 0; i < list->count && !is_satisfied(files); i++) {
        struct elf_file *file = elf_file_open(list->paths[i]);
        if (file && matches(files->build, file))
            adopt(files, file);
        else
            elf_file_destroy(file);
    }
}

static char *describe_problem(const struct build *build)
{
    struct elf_file *file = elf_file_open(build->paths.paths[0]);
    if (!file && errno == ENOENT && starts_with(build->paths.paths[0], "/memfd:"))
        return xstrdup("was loaded from memory (a memfd), which only `profinj record` can copy");
    if (!file && errno == ENOENT && build->file_size == 0)
        return xstrdup("was deleted while the program ran, and only `profinj record` copies a "
                       "library before that");
    if (!file && errno == ENOENT)
        return xstrdup("is gone, or was only in the program's mount namespace");
    if (!file)
        return errno == ENOEXEC ? xstrdup("is damaged: it is no longer an ELF file")
                                : xasprintf("cannot be read (%m)");
    char *problem = NULL;
    if (build_matches(build, file))
        problem = NULL;
    else if (file->is_damaged)
        problem = xstrdup("is damaged");
    else if (build->id[0] && file->build_id[0])
        problem = xasprintf("was rebuilt after this run (build id %.8s…, now %.8s…)", build->id,
                            file->build_id);
    else
        problem = xstrdup("was rebuilt or changed after this run");
    elf_file_destroy(file);
    return problem;
}

static void find_by_identity(struct module_files *files)
{
    const struct build *build = files->build;
    AUTO_PATHS struct path_list recorded = {0};
    for (size_t i = 0; i < build->paths.count; i++)
        search_paths_of_path(files, build->paths.paths[i], &recorded);
    try_paths(files, &recorded, build_matches);

    AUTO_PATHS struct path_list kept = {0};
    store_list_copies(build, ROLE_BINARY, &kept);
    store_list_copies(build, ROLE_EARLY_BINARY, &kept);
    if (build->id[0])
        store_list_copies(build, ROLE_DEBUG, &kept);
    try_paths(files, &kept, build_matches_copy);

    AUTO_PATHS struct path_list others = {0};
    search_paths_of_build_id(files, build->id, &others);
    search_paths_in_debug_dirs(files, &others);
    try_paths(files, &others, build_matches);
}

static void find_by_link(struct module_files *files)
{
    struct cursor link = elf_file_read(files->binary, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_take(&link, cursor_left(&link) - sizeof(uint32_t));
    uint32_t checksum = cursor_fixed(&link, sizeof(uint32_t));
    if (link.failed)
        return;
    AUTO_PATHS struct path_list list = {0};
    store_list_copies(files->build, ROLE_DEBUG, &list);
    search_paths_beside_binary(files, name, &list);
    for (size_t i = 0; i < list.count && !is_satisfied(files); i++) {
        struct elf_file *file = elf_file_open(list.paths[i]);
        if (file && (files->build->id[0] && file->build_id[0]
                         ? build_matches(files->build, file)
                         : libdeflate_crc32(0, file->contents.next, cursor_left(&file->contents)) ==
                               checksum)) {
            adopt(files, file);
            continue;
        }
        if (!files->refused_debug && (file || errno == ENOEXEC))
            files->refused_debug = xstrdup(list.paths[i]);
        elf_file_destroy(file);
    }
}

static void find_on_servers(struct module_files *files)
{
    AUTO_PATHS struct path_list list = {0};
    if (!module_files_dwarf(files))
        debuginfod_fetch(DEBUGINFOD_DEBUG, files->build->id, &list);
    if (!files->binary)
        debuginfod_fetch(DEBUGINFOD_BINARY, files->build->id, &list);
    try_paths(files, &list, build_matches);
}

/* The id by which a file refers to its dwz file, or such a file to itself; NULL if neither. */
static char *shared_id(struct elf_file *file, const char **path)
{
    struct cursor link = elf_file_read(file, ".gnu_debugaltlink");
    *path = cursor_string(&link);
    if (link.failed) {
        link = cursor_from(elf_file_read(file, ".debug_sup"), 3); /* after a version and a flag */
        *path = cursor_string(&link);
        link = cursor_take(&link, cursor_number(&link));
    }
    return link.failed ? NULL : hex_string(link.next, cursor_left(&link));
}

static struct elf_file *open_shared(const struct path_list *list, const char *id)
{
    for (size_t i = 0; i < list->count; i++) {
        struct elf_file *file = elf_file_open(list->paths[i]);
        if (!file)
            continue;
        const char *path;
        AUTO_FREE char *own = shared_id(file, &path);
        if (strcmp(own && !path[0] ? own : file->build_id, id) == 0)
            return file;
        elf_file_destroy(file);
    }
    return NULL;
}

static void find_shared(struct module_files *files, struct elf_file *dwarf)
{
    const char *name;
    AUTO_FREE char *id = shared_id(dwarf, &name);
    if (!id)
        return;
    AUTO_FREE char *real = realpath(dwarf->path, NULL);
    AUTO_FREE char *directory = path_directory(real ? real : dwarf->path);
    AUTO_FREE char *path = path_resolve(directory, name);
    AUTO_PATHS struct path_list list = {0};
    store_list_copies(files->build, ROLE_SHARED, &list);
    search_paths_of_path(files, path, &list);
    search_paths_beside_binary(files, name, &list);
    search_paths_of_build_id(files, id, &list);
    files->shared = open_shared(&list, id);
    if (!files->shared && files->options->debuginfod) {
        debuginfod_fetch(DEBUGINFOD_DEBUG, id, &list);
        files->shared = open_shared(&list, id);
    }
    if (!files->shared)
        files->missing_shared = xstrdup(name);
}

static void find_package(struct module_files *files)
{
    AUTO_PATHS struct path_list list = {0};
    AUTO_FREE char *name = xasprintf("%s.dwp", path_base(files->build->paths.paths[0]));
    store_list_copies(files->build, ROLE_PACKAGE, &list);
    size_t kept_count = list.count;
    search_paths_beside_binary(files, name, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct elf_file *file = elf_file_open(list.paths[i]);
        if (file && (i < kept_count || !module_files_is_later_build(files, file))) {
            files->package = file;
            files->package_index = elf_file_read(file, ".debug_cu_index");
            dwarf_image_init(&files->package_image, file, ".dwo",
                             cursor_left(&files->package_index) / PACKAGE_SLOT_SIZE);
            return;
        }
        elf_file_destroy(file);
    }
}

void module_files_init(struct module_files *files, const struct build *build,
                       const struct symbols_options *options)
{
    *files = (struct module_files){.build = build, .options = options};
    if (build->image)
        files->binary = elf_file_adopt(
            build->paths.paths[0],
            memcpy(xmalloc(build->image_size), build->image, build->image_size), build->image_size);
    else
        files->problem = describe_problem(build);
    find_by_identity(files);
    if (files->binary && !is_satisfied(files))
        find_by_link(files);
    if (options->debuginfod && build->id[0] && !is_satisfied(files))
        find_on_servers(files);
    struct elf_file *dwarf = module_files_dwarf(files);
    if (dwarf)
        find_shared(files, dwarf);
    if (dwarf && elf_file_find(dwarf, ".debug_addr"))
        find_package(files);
}

void module_files_deinit(struct module_files *files)
{
    elf_file_destroy(files->binary);
    elf_file_destroy(files->debug);
    elf_file_destroy(files->shared);
    elf_file_destroy(files->package);
    dwarf_image_deinit(&files->package_image);
    free(files->problem);
    free(files->missing_shared);
    free(files->refused_debug);
}

struct elf_file *module_files_dwarf(const struct module_files *files)
{
    if (files->debug && elf_file_find(files->debug, ".debug_info"))
        return files->debug;
    return files->binary && elf_file_find(files->binary, ".debug_info") ? files->binary : NULL;
}

bool module_files_is_later_build(const struct module_files *files, const struct elf_file *file)
{
    /* A file that the user names is trusted if its id matches. */
    const struct symbols_options *options = files->options;
    for (size_t i = 0; i < options->debug_dir_count; i++) {
        if (starts_with(file->path, options->debug_dirs[i]))
            return false;
    }
    if (options->sysroot && starts_with(file->path, options->sysroot))
        return false;
    return files->problem && file_mtime_ns(&file->status) > files->build->mtime_ns;
}
