/* What tells one build of a module from every other. */
#ifndef PROFINJ_SYMBOLS_BUILD_H
#define PROFINJ_SYMBOLS_BUILD_H

#include "analyzer/base/files.h"
#include "analyzer/symbols/elf_file.h"
#include "analyzer/symbols/symbols.h"

struct build {
    const struct arch *arch;
    char *id;  /* the build id in hex; "" if it has none */
    char *key; /* the build id, or else made of the file's size, time and name */
    uint64_t file_size;
    uint64_t mtime_ns;
    struct path_list paths;           /* where processes loaded it from; at least one */
    struct path_list run_directories; /* of the dumps that name it */
    uint8_t *image;                   /* for a module with no file */
    size_t image_size;
};

/* The caller frees it. */
char *build_key(const struct module_info *info);

void build_init(struct build *build, const struct module_info *info);
/* Adds the path and run directory of another process that loaded the same build. */
void build_add_info(struct build *build, const struct module_info *info);
void build_deinit(struct build *build);

bool build_matches(const struct build *build, const struct elf_file *file);
/* The same for a file that was kept under the build's key, and may have lost its time since. */
bool build_matches_copy(const struct build *build, const struct elf_file *file);

#endif
