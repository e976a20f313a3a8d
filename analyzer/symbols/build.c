#include "analyzer/symbols/build.h"

#include <inttypes.h>

#include "analyzer/base/alloc.h"

enum {
    NS_PER_SECOND = 1000000000
};

char *build_key(const struct module_info *info)
{
    if (info->build_id_size > 0)
        return hex_string(info->build_id, info->build_id_size);
    return xasprintf("%" PRIx64 "-%" PRIx64 "-%.128s", info->file_size, info->mtime_ns,
                     path_base(info->path));
}

void build_init(struct build *build, const struct module_info *info)
{
    *build = (struct build){
        .arch = info->arch,
        .id = hex_string(info->build_id, info->build_id_size),
        .key = build_key(info),
        .file_size = info->file_size,
        .mtime_ns = info->mtime_ns,
    };
    build_add_info(build, info);
}

void build_add_info(struct build *build, const struct module_info *info)
{
    enum {
        MAX_PATHS = 16
    };
    if (build->paths.count < MAX_PATHS)
        path_list_add(&build->paths, "%s", info->path);
    if (info->run_directory)
        path_list_add(&build->run_directories, "%s", info->run_directory);
    if (!build->image && info->image_size > 0) {
        build->image = memcpy(xmalloc(info->image_size), info->image, info->image_size);
        build->image_size = info->image_size;
    }
}

void build_deinit(struct build *build)
{
    free(build->id);
    free(build->key);
    free(build->image);
    path_list_deinit(&build->paths);
    path_list_deinit(&build->run_directories);
}

bool build_matches_copy(const struct build *build, const struct elf_file *file)
{
    return build->id[0] ? strcmp(build->id, file->build_id) == 0
                        : cursor_left(&file->contents) == build->file_size;
}

bool build_matches(const struct build *build, const struct elf_file *file)
{
    /* Archives and some file systems drop the fraction of a second. */
    uint64_t mtime_ns = file_mtime_ns(&file->status);
    bool is_same_time = mtime_ns == build->mtime_ns ||
                        mtime_ns == build->mtime_ns - build->mtime_ns % NS_PER_SECOND;
    return build_matches_copy(build, file) && (build->id[0] || is_same_time);
}
