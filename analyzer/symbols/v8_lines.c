#include "analyzer/symbols/v8_lines.h"

#include "analyzer/symbols/jit_label.h"

static bool is_optimised(const char *tier)
{
    return *tier == '*' || *tier == '+';
}

static bool is_same_function(const struct jit_version *a, const struct jit_version *b)
{
    return strcmp(v8_label_function(a->label), v8_label_function(b->label)) == 0;
}

static bool has_position(const struct jit_table *table, const struct jit_version *version,
                         const struct jit_line *wanted, uint32_t *last_line)
{
    bool is_found = false;
    *last_line = 0;
    for (size_t i = 0; i < version->line_count; i++) {
        const struct jit_line *line = &table->lines[version->first_line + i];
        is_found |= line->line == wanted->line && line->column == wanted->column;
        *last_line = line->line > *last_line ? line->line : *last_line;
    }
    return is_found;
}

const struct jit_version *v8_line_owner(const struct jit_table *table,
                                        const struct jit_version *version, uint32_t first_line,
                                        const struct jit_line *line)
{
    if (!is_optimised(v8_label_tier(version->label)))
        return version;
    const struct jit_version *owner = NULL;
    bool is_ambiguous = false;
    uint32_t own_last_line = UINT32_MAX;
    for (const struct jit_version *other = table->versions; other < table->versions + table->count;
         other++) {
        const char *tier = other->line_count > 0 ? v8_label_tier(other->label) : NULL;
        if (!tier || is_optimised(tier))
            continue;
        uint32_t last_line;
        bool is_found = has_position(table, other, line, &last_line);
        if (is_same_function(other, version)) {
            if (is_found)
                return version;
            own_last_line = last_line;
        } else if (is_found) {
            is_ambiguous |= owner && !is_same_function(owner, other);
            owner = other;
        }
    }
    if (owner)
        return is_ambiguous ? NULL : owner;
    return first_line <= line->line && line->line <= own_last_line ? version : NULL;
}
