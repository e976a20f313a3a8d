#include "analyzer/symbols/build.h"

#include <inttypes.h>

#include "analyzer/base/alloc.h"

enum {
    NS_PER_SECOND = 1000000000
};

char *build_key(const struct module_info *facts)
{
    if (facts->build_id_size > 0)
        return hex_string(facts->build_id, facts->build_id_size);
    return xasprintf("%" PRIx64 "-%" PRIx64 "-%.128s", facts->file_size, facts->mtime_ns,
                     path_base(facts->path));
}

void build_init(struct build *build, const struct module_info *facts)
{
    *build = (struct build){
        .arch = facts->arch,
        .id = hex_string(facts->build_id, facts->build_id_size),
        .key = build_key(facts),
        .file_size = facts->file_size,
        .mtime_ns = facts->mtime_ns,
    };
    build_add_facts(build, facts);
}

void build_add_facts(struct build *build, const struct module_info *facts)
{
    enum {
        MAX_PATHS = 16
    };
    if (build->paths.count < MAX_PATHS)
        path_list_add(&build->paths, "%s", facts->path);
    if (facts->run_directory)
        path_list_add(&build->run_directories, "%s", facts->run_directory);
    if (!build->image && facts->image_size > 0) {
        build->image = memcpy(xmalloc(facts->image_size), facts->image, facts->image_size);
        build->image_size = facts->image_size;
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
