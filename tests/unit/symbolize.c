/*
 * symbolize BINARY: for each address in hex on stdin, prints its frames, innermost first, as
 * "function<TAB>file<TAB>line", and an empty line. For comparisons with other symbolizers.
 */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/symbols/elf_file.h"
#include "analyzer/symbols/symbols.h"

static const struct module *module_at(struct symbols *symbols, const char *path)
{
    struct module_info facts = {.arch = arch_native(), .path = path, .is_program = true};
    uint8_t id[64];
    struct elf_file *file = elf_file_open(path);
    if (file) {
        facts.file_size = cursor_left(&file->contents);
        facts.mtime_ns = file_mtime_ns(&file->status);
        facts.build_id = id;
        for (const char *hex = file->build_id; *hex && facts.build_id_size < sizeof(id); hex += 2)
            id[facts.build_id_size++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
    elf_file_destroy(file);
    return symbols_module(symbols, &facts);
}

static void print_location(const struct location *location)
{
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct frame *frame = &location->frames[i];
        printf("%s\t%s\t%" PRIu32 "\n", frame->function->name, frame->file ? frame->file : "",
               frame->line);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct warnings warnings = {0};
    struct symbols *symbols = symbols_create(&(struct symbols_options){0}, &warnings);
    const struct module *module = module_at(symbols, argv[1]);
    AUTO_FREE uint64_t *addresses = NULL;
    size_t count = 0, capacity = 0;
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        *ARRAY_PUSH(addresses, count, capacity) = address;
        symbols_expect(symbols, module, address);
    }
    for (size_t i = 0; i < count; i++)
        print_location(symbols_lookup(symbols, module, addresses[i]));
    for (size_t i = 0; i < warnings.count; i++)
        fprintf(stderr, "%s: %s\n", warnings.items[i].code, warnings.items[i].text);
    symbols_destroy(symbols);
    warnings_deinit(&warnings);
    return 0;
}
