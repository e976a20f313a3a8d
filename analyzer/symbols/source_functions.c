#include "analyzer/symbols/source_functions.h"

#include <dwarf.h>

#include "analyzer/base/hash.h"
#include "analyzer/base/path.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/openmp.h"
#include "analyzer/symbols/qualifiers.h"

struct known_function {
    const void *origin;
    struct source_function function;
    UT_hash_handle hh;
};

/* A unit that declares functions. After LTO or dwz, that is not the one with their code. */
struct known_unit {
    const Dwarf_CU *key;
    struct line_table *lines;
    struct qualifiers qualifiers;
    UT_hash_handle hh;
};

static struct known_unit *find_unit(struct source_functions *functions, Dwarf_CU *key)
{
    struct known_unit *unit;
    HASH_FIND_PTR(functions->units, &key, unit);
    if (!unit) {
        unit = xcalloc(1, sizeof(*unit));
        unit->key = key;
        HASH_ADD_PTR(functions->units, key, unit);
    }
    return unit;
}

static struct line_table *unit_lines(struct source_functions *functions, Dwarf_CU *key)
{
    struct known_unit *unit = find_unit(functions, key);
    bool is_shared = dwarf_cu_getdwarf(key) == functions->shared->dwarf;
    Dwarf_Die die;
    if (!unit->lines && dwarf_cu_die(key, &die, NULL, NULL, NULL, NULL, NULL, NULL))
        unit->lines = line_table_of_unit(
            is_shared ? &functions->shared->sections : &functions->view->sections, &die);
    return unit->lines;
}

/* gcc says where a lambda is only on its class. */
static Dwarf_Die placed_entry(struct source_functions *functions, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = die_inherited(*die, DW_AT_decl_line, &attribute) ? NULL : die_name(die);
    if (!name || !starts_with(name, "operator()"))
        return *die;
    Dwarf_Die declaration =
        die_follow(die_follow(*die, DW_AT_abstract_origin), DW_AT_specification);
    Dwarf_Die *container =
        qualifiers_container(&find_unit(functions, declaration.cu)->qualifiers, &declaration);
    return container ? *container : *die;
}

static void find_definition(struct source_functions *functions, Dwarf_Die *die,
                            struct line_table *lines, struct source_function *function)
{
    Dwarf_Die placed = placed_entry(functions, die);
    Dwarf_Attribute attribute;
    function->line = attribute_number(die_inherited(placed, DW_AT_decl_line, &attribute), 0);
    if (!die_inherited(placed, DW_AT_decl_file, &attribute))
        return;
    if (attribute.cu != die->cu)
        lines = unit_lines(functions, attribute.cu);
    function->file = line_table_file(lines, attribute_number(&attribute, UINT64_MAX));
}

/* The symbol of a compiled copy of the function `origin` in this unit, or NULL. */
static const struct symbol *find_copy(const struct source_functions *functions,
                                      const struct scope_tree *tree, const struct scope *scope,
                                      const Dwarf_Die *origin)
{
    for (size_t i = 1; scope->parent && i < tree->count; i++) {
        if (tree->scopes[i].origin == origin->addr)
            scope = &tree->scopes[i];
    }
    const struct symbol *symbol =
        scope->parent ? NULL : symbol_table_find(functions->symbols, scope->entry);
    return symbol && symbol->start == scope->entry ? symbol : NULL;
}

/* Whether a function's name includes those of the entries around it. */
static bool has_qualified_names(const struct scope *scope)
{
    Dwarf_Die die = scope->die, unit;
    if (!dwarf_diecu(&die, &unit, NULL, NULL))
        return false;
    uint64_t language = die_number(&unit, DW_AT_language, 0);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

/* The public name of a function that the source knows by an internal one, or NULL. */
static const struct symbol *find_alias(const struct source_functions *functions, Dwarf_Die *die,
                                       const char *name, const struct symbol *copy)
{
    const struct symbol *alias = name ? symbol_table_alias(functions->symbols, name) : NULL;
    Dwarf_Attribute value;
    /* Another unit may have a static function of the same name. */
    return alias == copy || die_inherited(*die, DW_AT_external, &value) ? alias : NULL;
}

/* Adds the generic arguments from DWARF, as Rust's newer mangling writes them: "sum::<u32>". */
static char *rust_name(const char *linkage, const char *name)
{
    AUTO_FREE char *path = demangle(linkage);
    const char *arguments = name ? strchr(name, '<') : NULL;
    return xasprintf("%s%s%s", path, arguments ? "::" : "", arguments ? arguments : "");
}

static char *make_name(struct source_functions *functions, const struct scope_tree *tree,
                       struct scope *scope, Dwarf_Die *origin)
{
    const char *linkage = die_linkage_name(&scope->die);
    if (linkage && is_mangled(linkage))
        return is_legacy_rust(linkage) ? rust_name(linkage, die_name(&scope->die))
                                       : demangle(linkage);
    const char *name = die_name(&scope->die);
    const struct symbol *copy = find_copy(functions, tree, scope, origin);
    const struct symbol *alias = find_alias(functions, origin, linkage, copy);
    if (alias || (alias = find_alias(functions, origin, name, copy)))
        return demangle(alias->name);
    if (copy && (!name || is_mangled(copy->name) || strcmp(copy->name, name) == 0))
        return demangle(copy->name);
    if (!name || !name[0])
        return NULL;
    /* Julia ends the name of an inlined function with a semicolon. */
    if (name[strlen(name) - 1] == ';')
        return xstrndup(name, strlen(name) - 1);
    if (is_mangled(name) || !has_qualified_names(scope))
        return demangle(name);
    Dwarf_Die declaration = die_follow(*origin, DW_AT_specification);
    return qualifiers_apply(&find_unit(functions, declaration.cu)->qualifiers, &declaration, name);
}

static bool is_region(Dwarf_Die *die)
{
    const char *name = die_name(die);
    size_t owner_length;
    return name && openmp_is_region(name, &owner_length);
}

static uint64_t declared(const struct scope *scope, unsigned attribute)
{
    Dwarf_Attribute value;
    return attribute_number(die_inherited(scope->die, attribute, &value), 0);
}

/*
 * clang does not say whose a region is, so take the function that begins last before it in the
 * file. Of a template's instances, that is the one that was compiled last before the region.
 */
static struct scope *find_owner_by_line(const struct scope_tree *tree, const struct scope *region)
{
    uint64_t file = declared(region, DW_AT_decl_file), line = declared(region, DW_AT_decl_line);
    struct scope *owner = NULL;
    uint64_t owner_line = 0;
    for (struct scope *scope = tree->scopes + 1; scope < tree->scopes + tree->count; scope++) {
        uint64_t start = declared(scope, DW_AT_decl_line);
        if (start == 0 || start > line || start < owner_line ||
            (start == owner_line && scope > region) || declared(scope, DW_AT_decl_file) != file)
            continue;
        /* A lambda may well have ended before the region. */
        const char *name = die_name(&scope->die);
        if (name && !is_region(&scope->die) && !starts_with(name, "operator()")) {
            owner = scope;
            owner_line = start;
        }
    }
    return owner;
}

/* gcc nests a region's entry in that of its function. */
static struct scope *find_owner_by_nesting(struct source_functions *functions,
                                           const struct scope_tree *tree, Dwarf_Die *region)
{
    struct qualifiers *qualifiers = &find_unit(functions, region->cu)->qualifiers;
    Dwarf_Die *owner = qualifiers_container(qualifiers, region);
    while (owner && (dwarf_tag(owner) != DW_TAG_subprogram || is_region(owner)))
        owner = qualifiers_container(qualifiers, owner);
    if (!owner)
        return NULL;
    const void *origin = die_follow(*owner, DW_AT_abstract_origin).addr;
    for (struct scope *scope = tree->scopes + 1; scope < tree->scopes + tree->count; scope++) {
        if (die_follow(scope->die, DW_AT_abstract_origin).addr == origin)
            return scope;
    }
    return NULL;
}

static void describe_region(struct source_functions *functions, const struct scope_tree *tree,
                            struct scope *scope, struct line_table *lines,
                            struct source_function *region)
{
    Dwarf_Die origin = die_follow(scope->die, DW_AT_abstract_origin);
    struct scope *owner = die_name(&origin)[0] == '.'
                              ? find_owner_by_line(tree, scope)
                              : find_owner_by_nesting(functions, tree, &origin);
    const char *name = owner ? source_functions_get(functions, tree, owner, lines)->name : NULL;
    if (name) {
        free(region->name);
        region->name = xasprintf("%s" OPENMP_SUFFIX, name);
    }
    /* gcc gives it no place, but its first instruction has the line of the directive. */
    const struct line_row *row =
        region->line ? NULL : line_table_find(lines, functions->code, scope->entry);
    if (row) {
        region->file = line_table_file(lines, row->file);
        region->line = row->line;
    }
}

struct source_function *source_functions_get(struct source_functions *functions,
                                             const struct scope_tree *tree, struct scope *scope,
                                             struct line_table *lines)
{
    if (scope->function)
        return scope->function;
    Dwarf_Die origin = die_follow(scope->die, DW_AT_abstract_origin);
    struct known_function *known;
    HASH_FIND_PTR(functions->functions, &origin.addr, known);
    if (!known) {
        known = xcalloc(1, sizeof(*known));
        known->origin = origin.addr;
        known->function.name = make_name(functions, tree, scope, &origin);
        find_definition(functions, &scope->die, lines, &known->function);
        HASH_ADD_PTR(functions->functions, origin, known);
        if (is_region(&origin))
            describe_region(functions, tree, scope, lines, &known->function);
    }
    return scope->function = &known->function;
}

static void known_function_destroy(struct known_function *known)
{
    free(known->function.name);
    free(known);
}

static void known_unit_destroy(struct known_unit *unit)
{
    line_table_destroy(unit->lines);
    qualifiers_deinit(&unit->qualifiers);
    free(unit);
}

void source_functions_deinit(struct source_functions *functions)
{
    HASH_DESTROY(functions->functions, known_function_destroy);
    HASH_DESTROY(functions->units, known_unit_destroy);
}
