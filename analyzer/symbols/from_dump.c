#include "analyzer/symbols/from_dump.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/symbols/jit.h"

const struct module *symbols_dump_module(struct symbols *symbols, const struct dump *dump,
                                         const struct dump_module *module)
{
    AUTO_FREE char *run_directory = path_directory(dump->path);
    const struct module_info info = {
        .arch = dump->arch,
        .path = module->path,
        .build_id = module->build_id,
        .build_id_size = module->build_id_size,
        .file_size = module->file_size,
        .mtime_ns = module->mtime_ns,
        .image = module->image.data,
        .image_size = module->image.length,
        .run_directory = run_directory,
        .is_program = module->flags & DUMP_MODULE_PROGRAM,
    };
    return symbols_module(symbols, &info);
}

struct jit *symbols_dump_jit(struct symbols *symbols, const struct dump *dump,
                             const char *jitdump_path)
{
    AUTO_FREE char *run_directory = path_directory(dump->path);
    const struct dump_text *directory = dump_text(dump, DUMP_TEXT_DIRECTORY);
    /* A process that exits cuts its dump to size, which is the last write. */
    struct stat status;
    bool has_ended = dump->header.end == DUMP_END_EXIT && stat(dump->path, &status) == 0;
    const struct jit_process info = {
        .run_directory = run_directory,
        .host = dump->header.host,
        .pid = dump->header.pid,
        .start_realtime_ns = dump->header.start_realtime_ns,
        .start_monotonic_ns = dump->header.start_monotonic_ns,
        .end_realtime_ns = has_ended ? file_mtime_ns(&status) : 0,
        .directory = directory ? directory->text : NULL,
        .jitdump_path = jitdump_path,
        .has_jit_option = dump_setting(dump, "JIT"),
    };
    struct jit *jit = symbols_jit(symbols, &info);
    if (info.has_jit_option)
        jit_add_objects(jit, dump);
    return jit;
}

static void add_dump(struct symbols *symbols, const struct dump *dump)
{
    AUTO_FREE bool *is_used = xcalloc(dump->module_count, sizeof(*is_used));
    for (size_t i = 1; i < dump->node_count; i++) {
        const struct dump_module *module =
            dump_module_at(dump, dump->nodes[i].address, dump->nodes[i].time_ns);
        if (module)
            is_used[module - dump->modules] = true;
    }
    for (size_t i = 0; i < dump->module_count; i++) {
        uint32_t flags = dump->modules[i].flags;
        if ((is_used[i] || (flags & DUMP_MODULE_PROGRAM)) && !(flags & DUMP_MODULE_PROFILER))
            symbols_dump_module(symbols, dump, &dump->modules[i]);
    }
    symbols_dump_jit(symbols, dump, NULL);
}

void symbols_add_dumps(struct symbols *symbols, const struct dump_files *files,
                       struct warnings *warnings)
{
    for (size_t i = 0; i < files->count; i++) {
        AUTO_FREE char *error = NULL;
        struct dump *dump =
            dump_open(files->items[i].path, files->items[0].start_realtime_ns, &error);
        if (!dump) {
            warnings_add(warnings, "unreadable-dump", "left out %s", error);
            continue;
        }
        add_dump(symbols, dump);
        dump_destroy(dump);
    }
}

void symbols_keep_run(const char *run_directory)
{
    /* The first report gives the same warnings. */
    struct warnings warnings = {0};
    struct dump_files files = {0};
    AUTO_FREE char *error = NULL;
    if (dump_files_find(&run_directory, 1, &warnings, &files, &error)) {
        struct symbols *symbols = symbols_create(&(struct symbols_options){0}, &warnings);
        symbols_add_dumps(symbols, &files, &warnings);
        symbols_keep(symbols);
        symbols_destroy(symbols);
    }
    dump_files_deinit(&files);
    warnings_deinit(&warnings);
}
