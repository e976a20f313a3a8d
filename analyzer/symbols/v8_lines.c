#include "analyzer/symbols/v8_lines.h"

#include "analyzer/symbols/jit_label.h"

static bool is_optimised(const struct jit_version *version)
{
    const char *tier = v8_label_tier(version->label);
    return *tier == '*' || *tier == '+';
}

static bool is_same_function(const struct jit_version *a, const struct jit_version *b)
{
    return strcmp(v8_label_function(a->label), v8_label_function(b->label)) == 0;
}

static bool has_position(const struct jit_table *table, const struct jit_version *version,
                         const struct jit_line *wanted)
{
    for (size_t i = 0; i < version->line_count; i++) {
        const struct jit_line *line = &table->lines[version->first_line + i];
        if (line->line == wanted->line && line->column == wanted->column)
            return v8_label_tier(version->label) != NULL;
    }
    return false;
}

/* Whether `line` more likely belongs to `a` than to `b`, two optimised versions that have it. */
static bool is_closer(const struct jit_version *a, const struct jit_version *b, uint32_t line)
{
    struct jit_label first = jit_label_parse(a->label);
    struct jit_label second = b ? jit_label_parse(b->label) : (struct jit_label){0};
    bool is_same_script = first.file && second.file && strcmp(first.file, second.file) == 0;
    /* Across scripts, the callee alone is smaller than a caller that holds it. */
    bool result = first.line <= line &&
                  (!b || (is_same_script ? first.line > second.line : a->size < b->size));
    jit_label_deinit(&first);
    jit_label_deinit(&second);
    return result;
}

const struct jit_version *v8_line_owner(const struct jit_table *table,
                                        const struct jit_version *version,
                                        const struct jit_line *line)
{
    if (!is_optimised(version))
        return version;
    const struct jit_version *plain = NULL, *optimised = NULL;
    bool is_ambiguous = false;
    for (size_t i = 0; i < table->count; i++) {
        const struct jit_version *other = &table->versions[i];
        if (!has_position(table, other, line))
            continue;
        if (is_optimised(other)) {
            optimised = is_closer(other, optimised, line->line) ? other : optimised;
        } else if (is_same_function(other, version)) {
            return version;
        } else {
            is_ambiguous |= plain && !is_same_function(plain, other);
            plain = other;
        }
    }
    if (plain)
        return is_ambiguous ? NULL : plain;
    return optimised && is_same_function(optimised, version) ? version : optimised;
}
