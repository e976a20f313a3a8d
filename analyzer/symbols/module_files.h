/* Finds the files that describe one build of a module. Each is checked to be of that build. */
#ifndef PROFINJ_SYMBOLS_MODULE_FILES_H
#define PROFINJ_SYMBOLS_MODULE_FILES_H

#include "analyzer/symbols/build.h"
#include "analyzer/symbols/dwarf_view.h"

/* A file that was not found is NULL. */
struct module_files {
    const struct build *build;
    const struct symbols_options *options;
    struct elf_file *binary;          /* has the code */
    struct elf_file *debug;           /* has more symbols or DWARF than the binary */
    struct elf_file *shared;          /* what dwz moved out of several debug files */
    struct elf_file *package;         /* a .dwp file */
    struct dwarf_image package_image; /* has a header for each slot of the index */
    struct cursor package_index;
    char *problem;        /* why the recorded path does not give this build, or NULL */
    char *missing_shared; /* the path of a dwz file that is needed and was not found, or NULL */
    char *refused_debug; /* the path of a debug file that is damaged or of another build, or NULL */
};

void module_files_init(struct module_files *files, const struct build *build,
                       const struct symbols_options *options);
void module_files_deinit(struct module_files *files);

/* The file with the DWARF, or NULL. */
struct elf_file *module_files_dwarf(const struct module_files *files);

/*
 * Whether a file of split DWARF may come from a rebuild. Its id does not settle that, since clang
 * leaves line numbers out of it.
 */
bool module_files_is_later_build(const struct module_files *files, const struct elf_file *file);

#endif
