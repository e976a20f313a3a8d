/* Copies of the files that a run needs: in the cache, and in the run itself. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/jit.h"
#include "analyzer/symbols/store.h"
#include "analyzer/symbols/system_code.h"
#include "preload/common/module_path.h"

/* Files, and the role of each. */
struct manifest {
    struct path_list paths;
    struct path_list roles;
};

static void manifest_add(struct manifest *manifest, const struct elf_file *file, const char *role)
{
    if (!file || !file->is_mapped)
        return;
    path_list_push(&manifest->paths, xstrdup(file->path));
    path_list_push(&manifest->roles, xstrdup(role));
}

static void manifest_deinit(struct manifest *manifest)
{
    path_list_deinit(&manifest->paths);
    path_list_deinit(&manifest->roles);
}

#define AUTO_MANIFEST __attribute__((cleanup(manifest_deinit)))

static struct manifest manifest_of(const struct module_files *files)
{
    struct manifest manifest = {0};
    const struct elf_file *dwarf = module_files_dwarf(files);
    if (dwarf && elf_file_find(dwarf, ".debug_addr")) {
        struct debug_info *info = debug_info_create(files, NULL);
        debug_info_list_split(info, &manifest.paths, &manifest.roles);
        debug_info_destroy(info);
    }
    manifest_add(&manifest, files->package, ROLE_PACKAGE);
    manifest_add(&manifest, files->shared, ROLE_SHARED);
    manifest_add(&manifest, files->debug, ROLE_DEBUG);
    manifest_add(&manifest, files->binary, ROLE_BINARY);
    return manifest;
}

static bool is_copied(const char *from, const char *to)
{
    struct stat original, copy;
    return stat(from, &original) == 0 && stat(to, &copy) == 0 && original.st_size == copy.st_size &&
           file_mtime_ns(&original) == file_mtime_ns(&copy);
}

/* Leaves out what `directory` has already. */
static struct manifest manifest_lacking(const struct manifest *manifest, const char *directory)
{
    struct manifest lacking = {0};
    for (size_t i = 0; i < manifest->paths.count; i++) {
        AUTO_FREE char *target = xasprintf("%s/%s", directory, manifest->roles.paths[i]);
        if (is_copied(manifest->paths.paths[i], target))
            continue;
        path_list_push(&lacking.paths, xstrdup(manifest->paths.paths[i]));
        path_list_push(&lacking.roles, xstrdup(manifest->roles.paths[i]));
    }
    return lacking;
}

/* Returns a line on the first failure, or NULL. */
static char *manifest_copy(const struct manifest *manifest, const char *directory)
{
    for (size_t i = 0; i < manifest->paths.count; i++) {
        AUTO_FREE char *target = xasprintf("%s/%s", directory, manifest->roles.paths[i]);
        if (!file_copy(manifest->paths.paths[i], target))
            return xasprintf("cannot copy %s to %s: %m", manifest->paths.paths[i], target);
    }
    return NULL;
}

static bool is_packed(const struct build *build)
{
    for (size_t i = 0; i < build->run_directories.count; i++) {
        AUTO_FREE char *directory = store_packed_directory(build, build->run_directories.paths[i]);
        struct stat status;
        if (stat(directory, &status) != 0)
            return false;
    }
    return build->run_directories.count > 0;
}

static void cache_files(const struct module_files *files, const char *directory,
                        struct warnings *warnings)
{
    if (!files->binary || files->binary->is_damaged)
        return;
    AUTO_MANIFEST struct manifest all = manifest_of(files);
    AUTO_MANIFEST struct manifest lacking = manifest_lacking(&all, directory);
    if (lacking.paths.count > 0 && store_make_room(path_list_file_size(&lacking.paths), warnings))
        free(manifest_copy(&lacking, directory));
}

static void cache_module(struct symbols *symbols, const struct module_entry *entry)
{
    AUTO_FREE char *directory = store_cache_directory(&entry->build);
    if (!directory || is_packed(&entry->build))
        return;
    /* The directory's time is that of its last use. */
    utimensat(AT_FDCWD, directory, NULL, 0);
    /* The binary is copied last, so the rest is there too, unless more has been found since. */
    AUTO_FREE char *binary = xasprintf("%s/" ROLE_BINARY, directory);
    AUTO_FREE char *early = xasprintf("%s/" ROLE_EARLY_BINARY, directory);
    bool is_cached = file_is_regular(binary) && !file_is_regular(early);
    if (!is_cached)
        rename(early, binary);
    if (entry->image && (!is_cached || entry->image->files.debug)) {
        cache_files(&entry->image->files, directory, symbols->warnings);
    } else if (!is_cached) {
        struct symbols_options options = symbols->options;
        options.debuginfod = false;
        struct module_files files;
        module_files_init(&files, &entry->build, &options);
        cache_files(&files, directory, symbols->warnings);
        module_files_deinit(&files);
    }
}

void symbols_keep(struct symbols *symbols)
{
    for (const struct module_entry *entry = symbols->modules; entry; entry = entry->hh.next) {
        if (entry->has_file && !entry->module.is_system &&
            !is_distribution_path(entry->module.path))
            cache_module(symbols, entry);
    }
    free(jit_keep_all(symbols->jits));
}

static bool is_at_path(const struct elf_file *file, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->status.st_dev &&
           status.st_ino == file->status.st_ino;
}

void symbols_keep_open_file(int fd, const char *path)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    char target[PATH_MAX] = "";
    if (!module_path_is_lasting(path) && readlink(link, target, sizeof(target) - 1) > 0) {
        module_path_strip_deleted(target);
        path = target;
    }
    struct elf_file *file = elf_file_open(link);
    if (file && !file->is_damaged && !(is_system_library(path) && is_at_path(file, path))) {
        const struct module_info info = {.path = path,
                                         .file_size = file->status.st_size,
                                         .mtime_ns = file_mtime_ns(&file->status)};
        AUTO_FREE char *key = file->build_id[0] ? xstrdup(file->build_id) : build_key(&info);
        AUTO_FREE char *directory = store_cache_directory(&(struct build){.key = key});
        AUTO_FREE char *copy = directory ? xasprintf("%s/" ROLE_EARLY_BINARY, directory) : NULL;
        AUTO_FREE char *whole = directory ? xasprintf("%s/" ROLE_BINARY, directory) : NULL;
        struct warnings ignored = {0}; /* the first report gives the same */
        if (copy && !file_is_regular(copy) && !file_is_regular(whole) &&
            store_make_room(info.file_size, &ignored))
            file_copy(link, copy);
        warnings_deinit(&ignored);
    }
    elf_file_destroy(file);
}

char *symbols_pack(struct symbols *symbols, const struct module *module, uint64_t *size)
{
    const struct image *image = symbols_image(symbols, module);
    const struct build *build = &module_entry_of(module)->build;
    *size = 0;
    if (!image)
        return NULL;
    image_warn(image, module->name, symbols->warnings);
    AUTO_MANIFEST struct manifest all = manifest_of(&image->files);
    *size = path_list_file_size(&all.paths);
    char *error = NULL;
    for (size_t i = 0; !error && i < build->run_directories.count; i++) {
        AUTO_FREE char *directory = store_packed_directory(build, build->run_directories.paths[i]);
        AUTO_MANIFEST struct manifest lacking = manifest_lacking(&all, directory);
        error = manifest_copy(&lacking, directory);
    }
    return error;
}

char *symbols_pack_generated(struct symbols *symbols)
{
    return jit_keep_all(symbols->jits);
}
