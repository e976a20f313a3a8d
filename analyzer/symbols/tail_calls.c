/*
 * A function that ends by jumping to another leaves no frame. DWARF lists the target of each call
 * and of each such tail call, so the missing frames are the path from what the caller called to the
 * function that was found below it. They are restored only if there is exactly one such path.
 */
#include "analyzer/base/path.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/internal.h"

enum {
    MAX_STEPS = 256 /* a search that takes more is given up */
};

/* A function's symbol in a module. */
struct code_symbol {
    const struct module *module;
    const struct symbol *symbol; /* NULL if there is none */
};

struct path {
    struct {
        const struct module *module;
        uint64_t address;
    } jumps[MAX_TAIL_CALLS];
    size_t length;
};

/* Paths that end in one way, and the last of them. */
struct endings {
    size_t count;
    struct path path;
};

struct search {
    struct symbols *symbols;
    struct code_symbol callee; /* all zero if the callee is an allocation function */
    struct path path;
    unsigned steps;
    struct endings at_callee;
    struct endings elsewhere; /* at code whose own tail calls are unknown */
    bool has_indirect_jump;
};

static bool is_allocation_function(const char *name)
{
    static const char *const names[] = {"malloc",        "calloc",   "realloc", "reallocarray",
                                        "aligned_alloc", "memalign", "valloc",  "posix_memalign",
                                        "pvalloc",       "mmap",     "mmap64",  "mremap"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return starts_with(name, "_Znw") || starts_with(name, "_Zna");
}

static bool has_callee_name(const struct search *search, const char *name)
{
    if (!search->callee.module)
        return is_allocation_function(name);
    if (!search->callee.symbol)
        return false;
    const char *own = search->callee.symbol->name;
    size_t length = symbol_stem_length(name);
    return length == symbol_stem_length(own) && memcmp(name, own, length) == 0;
}

/* A name that the calling module does not define may be defined in the callee's. */
static struct code_symbol resolve(const struct search *search, const struct module *module,
                                  struct call_target target)
{
    struct symbol_table *table = &module_entry_of(module)->image->symbols;
    struct code_symbol found = {module, target.entry ? symbol_table_find(table, target.entry)
                                                     : symbol_table_unique(table, target.name)};
    const struct module *other = search->callee.module;
    if (found.symbol || target.entry || !other || other == module || !module_entry_of(other)->image)
        return found;
    table = &module_entry_of(other)->image->symbols;
    const struct symbol *symbol = symbol_table_unique(table, target.name);
    return (struct code_symbol){other, symbol && !symbol->is_local ? symbol : NULL};
}

static bool is_callee(const struct search *search, struct code_symbol code)
{
    const struct code_symbol *callee = &search->callee;
    return code.symbol && callee->symbol && code.module == callee->module &&
           (code.symbol->start == callee->symbol->start ||
            has_callee_name(search, code.symbol->name));
}

static void end_path(const struct search *search, struct endings *endings)
{
    endings->count++;
    endings->path = search->path;
}

static void follow(struct search *search, const struct module *module,
                   const struct call_site *site);

static void follow_tail_calls(struct search *search, const struct module *module,
                              const struct call_sites *sites)
{
    struct path *path = &search->path;
    for (size_t i = 0; i < sites->count && search->steps < MAX_STEPS; i++) {
        if (!sites->items[i].is_tail_call)
            continue;
        /* This also ends a cycle, whose number of rounds cannot be known. */
        if (path->length == MAX_TAIL_CALLS) {
            search->steps = MAX_STEPS;
            return;
        }
        path->jumps[path->length].module = module;
        path->jumps[path->length++].address = sites->items[i].address;
        follow(search, module, &sites->items[i]);
        path->length--;
    }
}

static void follow(struct search *search, const struct module *module, const struct call_site *site)
{
    search->steps++;
    struct call_target target = debug_info_call_target(module_entry_of(module)->image->debug, site);
    if (!target.name) {
        search->has_indirect_jump = true;
        end_path(search, &search->elsewhere);
        return;
    }
    struct code_symbol code = {0};
    if (has_callee_name(search, target.name) ||
        is_callee(search, code = resolve(search, module, target))) {
        end_path(search, &search->at_callee);
        return;
    }
    /* The symbol of an indirect function is that of its resolver. */
    bool is_known = code.symbol && code.symbol->type != STT_GNU_IFUNC;
    struct debug_info *debug = is_known ? module_entry_of(code.module)->image->debug : NULL;
    const struct call_sites *sites =
        debug ? debug_info_call_sites(debug, code.symbol->start) : NULL;
    if (sites && sites->has_all_tail_calls)
        follow_tail_calls(search, code.module, sites);
    else
        end_path(search, &search->elsewhere);
}

static const struct path *only_path(const struct search *search)
{
    if (search->steps >= MAX_STEPS)
        return NULL;
    if (search->at_callee.count == 1 && !search->has_indirect_jump)
        return &search->at_callee.path;
    /* With one way out of the known code, the callee was reached that way. */
    if (search->at_callee.count == 0 && search->elsewhere.count == 1)
        return &search->elsewhere.path;
    return NULL;
}

static const struct location *inferred_location(struct symbols *symbols,
                                                const struct module *module, uint64_t address)
{
    const struct location *jump = symbols_lookup(symbols, module, address);
    uint32_t number = id_map_find(&symbols->inferred, (uintptr_t)jump, 0);
    if (number)
        return symbols->registry.locations[number - 1];
    struct frame frames[MAX_DIE_DEPTH];
    for (size_t i = 0; i < jump->frame_count; i++) {
        frames[i] = jump->frames[i];
        frames[i].is_inferred = true;
    }
    const struct location *location =
        registry_location(&symbols->registry, address, frames, jump->frame_count);
    id_map_put(&symbols->inferred, (uintptr_t)jump, 0, symbols->registry.location_count);
    return location;
}

static struct code_symbol symbol_at(const struct location *location)
{
    const struct image *image = module_entry_of(location->module)->image;
    return (struct code_symbol){
        location->module, image ? symbol_table_find(&image->symbols, location->address) : NULL};
}

static const struct call_site *site_at(const struct location *caller)
{
    const struct image *image = module_entry_of(caller->module)->image;
    if (!image || !image->debug)
        return NULL;
    const struct call_site *site =
        call_sites_find(debug_info_call_sites(image->debug, caller->address), caller->address);
    return site && !site->is_tail_call ? site : NULL;
}

/* Nearly every call leads straight to its callee, and decoding it costs less than reading DWARF. */
static bool calls_directly(const struct location *caller, struct code_symbol callee)
{
    const struct image *image = module_entry_of(caller->module)->image;
    const struct arch *arch = caller->module->arch;
    if (!callee.symbol || callee.module != caller->module || !image->files.binary)
        return false;
    uint64_t start = caller->address + 1 - arch->direct_call_size;
    struct operation call;
    return arch->decode(elf_file_at(image->files.binary, start), start, &call) &&
           call.opcode == OP_CALL && call.target == callee.symbol->start;
}

static size_t complete_call(struct symbols *symbols, const struct location *caller,
                            const struct location **callee,
                            const struct location *inferred[MAX_TAIL_CALLS])
{
    struct code_symbol found = callee ? symbol_at(*callee) : (struct code_symbol){0};
    bool is_folded = callee && (*callee)->frames[(*callee)->frame_count - 1].is_folded;
    const struct call_site *site =
        !is_folded && calls_directly(caller, found) ? NULL : site_at(caller);
    if (!site)
        return 0;
    struct search search = {.symbols = symbols, .callee = found};
    follow(&search, caller->module, site);
    const struct path *path = only_path(&search);
    if (!path)
        return 0;
    /* Each site on the path names the function of the next frame. */
    const struct module *module = caller->module;
    for (size_t i = 0;; i++) {
        const char *name = debug_info_call_target(module_entry_of(module)->image->debug, site).name;
        if (i == path->length) {
            if (is_folded)
                *callee = folded_code_choose(symbols, *callee, name);
            return i;
        }
        module = path->jumps[i].module;
        uint64_t address = path->jumps[i].address;
        inferred[i] =
            folded_code_choose(symbols, inferred_location(symbols, module, address), name);
        site = call_sites_find(
            debug_info_call_sites(module_entry_of(module)->image->debug, address), address);
        if (!site)
            return 0;
    }
}

size_t symbols_complete_call(struct symbols *symbols, const struct location *caller,
                             const struct location **callee,
                             const struct location *inferred[MAX_TAIL_CALLS])
{
    const struct image *image = module_entry_of(caller->module)->image;
    if (!image || !image->debug)
        return 0;
    const struct location *given = callee ? *callee : NULL;
    uint32_t function = callee ? 1 + given->frames[given->frame_count - 1].function->id : 0;
    if (id_map_find(&symbols->plain_calls, (uintptr_t)caller, function))
        return 0;
    size_t count = complete_call(symbols, caller, callee, inferred);
    if (count == 0 && (!callee || *callee == given))
        id_map_put(&symbols->plain_calls, (uintptr_t)caller, function, 1);
    return count;
}
