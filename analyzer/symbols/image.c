#include "analyzer/symbols/image.h"

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/asm_labels.h"
#include "analyzer/symbols/inflate.h"
#include "analyzer/symbols/plt.h"
#include "analyzer/symbols/unwind_bounds.h"

static struct elf_file *open_mini(struct elf_file *binary)
{
    struct cursor packed = elf_file_read(binary, ".gnu_debugdata");
    if (cursor_left(&packed) == 0)
        return NULL;
    size_t size;
    uint8_t *contents = inflate_xz(packed, &size);
    struct elf_file *mini = contents ? elf_file_adopt(binary->path, contents, size) : NULL;
    binary->is_damaged |= !mini;
    return mini;
}

static void read_symbols(struct image *image)
{
    struct symbol_table *table = &image->symbols;
    struct elf_file *binary = image->files.binary;
    if (image->files.debug)
        symbol_table_add(table, image->files.debug, ".symtab");
    if (binary && !table->is_complete)
        symbol_table_add(table, binary, ".symtab");
    if (binary && !table->is_complete && (image->mini = open_mini(binary)))
        symbol_table_add(table, image->mini, ".symtab");
    if (binary)
        symbol_table_add(table, binary, ".dynsym");
    if (binary && image->files.build->image)
        symbol_table_follow_jumps(table, image->files.build->arch, binary);
    symbol_table_sort(table);
    if (binary)
        asm_labels_drop(table, image->files.build->arch, binary);
}

struct image *image_create(const struct build *build, const struct symbols_options *options)
{
    struct image *image = xcalloc(1, sizeof(*image));
    module_files_init(&image->files, build, options);
    read_symbols(image);
    if (image->files.binary)
        image->go = go_table_of(image->files.binary);
    if (module_files_dwarf(&image->files))
        image->debug = debug_info_create(&image->files, &image->symbols);
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    debug_info_destroy(image->debug);
    symbol_table_deinit(&image->symbols);
    go_table_deinit(&image->go);
    elf_file_destroy(image->mini);
    module_files_deinit(&image->files);
    free(image);
}

enum module_detail image_detail(const struct image *image)
{
    if ((image->debug && !debug_info_is_empty(image->debug)) || image->go.function_count > 0)
        return MODULE_LINES;
    if (image->symbols.is_complete)
        return MODULE_NAMES;
    return image->files.binary ? MODULE_STRIPPED : MODULE_MISSING;
}

struct image_extent image_find(const struct image *image, uint64_t address)
{
    struct image_extent extent = {.range = {address, address + 1}};
    const struct elf_file *binary = image->files.binary;
    extent.symbol = symbol_table_find(&image->symbols, address);
    if (extent.symbol)
        extent.range = (struct address_range){extent.symbol->start,
                                              extent.symbol->start + extent.symbol->size};
    else if (go_table_find(&image->go, address, &extent.range))
        return extent;
    else if (binary)
        extent.stub_target =
            plt_target(image->files.build->arch, binary, &image->symbols, address, &extent.range);
    if (extent.symbol || extent.stub_target || !binary)
        return extent;
    bool is_bounded = unwind_bounds_find(binary, address, &extent.range);
    const struct symbol *label = symbol_table_narrow(&image->symbols, address, &extent.range);
    /* In a stripped file, any number of nameless functions may follow a symbol with no size. */
    if (is_bounded || image->symbols.is_complete)
        extent.symbol = label;
    return extent;
}

void image_function_ranges(const struct image *image, uint64_t address, struct range_index *ranges)
{
    if (image->debug)
        debug_info_function_ranges(image->debug, address, ranges);
    if (ranges->count > 0)
        return;
    struct image_extent extent = image_find(image, address);
    range_index_add(ranges, extent.range.start, extent.range.end, 0);
    const struct symbol *other =
        extent.symbol ? symbol_table_other_half(&image->symbols, extent.symbol) : NULL;
    if (other)
        range_index_add(ranges, other->start, other->start + other->size, 0);
}

static void warn_damaged(const struct elf_file *file, bool is_damaged, const char *name,
                         struct warnings *warnings)
{
    if (file && (file->is_damaged || is_damaged))
        warnings_add(warnings, "damaged-binary",
                     "%s is damaged, so some names or lines of %s may be missing or wrong; pass "
                     "--debug-dir with a good copy",
                     file->path, name);
}

void image_warn(const struct image *image, const char *name, struct warnings *warnings)
{
    const struct module_files *files = &image->files;
    if (image_detail(image) == MODULE_MISSING)
        warnings_add(warnings, "missing-binary",
                     "%s %s, so its code has no names; pass --debug-dir with the binary that ran",
                     files->build->paths.paths[0], files->problem ? files->problem : "is damaged");
    warn_damaged(files->binary, false, name, warnings);
    warn_damaged(files->debug, false, name, warnings);
    warn_damaged(files->shared, false, name, warnings);
    if (!image->debug) {
        if (files->refused_debug)
            warnings_add(warnings, "wrong-debug-file",
                         "%s is damaged or of another build than %s, and was not used",
                         files->refused_debug, name);
        return;
    }
    warn_damaged(module_files_dwarf(files), debug_info_is_damaged(image->debug), name, warnings);
    const char *error = debug_info_libdw_error(image->debug);
    if (error)
        warnings_add(warnings, "libdw-error",
                     "libdw failed to open the debug information of %s (%s), so lines or "
                     "inlined functions are missing; the fault is not in that file: profinj is "
                     "tested with libdw 0.188 to 0.194",
                     name, error);
    const char *missing =
        files->missing_shared ? files->missing_shared : debug_info_missing_split(image->debug);
    if (missing)
        warnings_add(warnings, "missing-debug-part",
                     "part of the debug information of %s is missing or of another build (%s), so "
                     "inlined functions may not show; pass --debug-dir with it",
                     name, missing);
}
