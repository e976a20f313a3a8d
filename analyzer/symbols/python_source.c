#include "analyzer/symbols/python_source.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/symbols/system_code.h"

enum {
    MAX_SCOPES = 100 /* CPython's limit on indentation */
};

bool python_file_is_system(const char *file, bool has_inline_program)
{
    static const char *const typed[] = {"<stdin", "<python-input", "<ipython-input", NULL};
    if (strcmp(file, "<string>") == 0)
        return !has_inline_program;
    if (file[0] == '<')
        return !starts_with_any(file, typed);
    return is_distribution_path(file) || strstr(file, "/site-packages/") ||
           strstr(file, "/dist-packages/") ||
           fnmatch("*/lib?(64)/python3.[0-9]*/*", file, FNM_EXTMATCH) == 0;
}

/* A class or a function. */
struct scope {
    size_t indent;
    const char *name;
    int name_length;
    bool is_class;
};

struct scanner {
    struct cursor text;
    uint32_t line;
    struct scope scopes[MAX_SCOPES]; /* around the current statement, outermost first */
    size_t count;
};

static bool take(struct cursor *text, const char *word)
{
    size_t length = strlen(word);
    bool matches = cursor_left(text) >= length && memcmp(text->next, word, length) == 0;
    text->next += matches ? length : 0;
    return matches;
}

/* Skips the characters that are in `set`, or those that are not. Returns their number. */
static size_t skip(struct cursor *text, const char *set, bool is_in_set)
{
    const uint8_t *start = text->next;
    while (cursor_left(text) && (strchr(set, *text->next) != NULL) == is_in_set)
        text->next++;
    return text->next - start;
}

static void skip_character(struct scanner *scanner)
{
    take(&scanner->text, "\r");
    if (cursor_left(&scanner->text))
        scanner->line += *scanner->text.next++ == '\n';
}

static bool skip_string(struct scanner *scanner)
{
    static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'"};
    for (size_t i = 0; i < ARRAY_LENGTH(quotes); i++) {
        if (!take(&scanner->text, quotes[i]))
            continue;
        while (cursor_left(&scanner->text) && !take(&scanner->text, quotes[i])) {
            take(&scanner->text, "\\");
            skip_character(scanner);
        }
        return true;
    }
    return false;
}

/* Moves to the start of the next line that is not inside brackets or a string. */
static void skip_statement(struct scanner *scanner)
{
    for (int depth = 0; cursor_left(&scanner->text);) {
        char c = (char)*scanner->text.next;
        if (c == '\r') {
            scanner->text.next++;
        } else if (c == '#') {
            skip(&scanner->text, "\n", false);
        } else if (!skip_string(scanner)) {
            depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
            take(&scanner->text, "\\");
            skip_character(scanner);
            if (c == '\n' && depth <= 0)
                return;
        }
    }
}

/* Reads one statement. Returns whether it opens a scope, which is then the innermost. */
static bool scan_statement(struct scanner *scanner)
{
    struct cursor *text = &scanner->text;
    struct scope scope = {.indent = skip(text, " \t", true)};
    bool is_empty = !cursor_left(text) || strchr("#\r\n", *text->next);
    while (!is_empty && scanner->count &&
           scanner->scopes[scanner->count - 1].indent >= scope.indent)
        scanner->count--;
    take(text, "async ");
    scope.is_class = take(text, "class ");
    bool opens = (scope.is_class || take(text, "def ")) && scanner->count < MAX_SCOPES;
    if (opens) {
        skip(text, " \t", true);
        scope.name = (const char *)text->next;
        scope.name_length = (int)skip(text, " \t(:\n", false);
        scanner->scopes[scanner->count++] = scope;
    }
    skip_statement(scanner);
    return opens;
}

char *python_qualified_name(struct cursor source, const char *name, uint32_t first_line)
{
    struct scanner scanner = {.text = source, .line = 1};
    /* A lambda or a comprehension lies inside a statement. A function may start at a decorator. */
    bool is_expression = name[0] == '<', opens = false;
    while (cursor_left(&scanner.text) && (scanner.line <= first_line || (!is_expression && !opens)))
        opens = scan_statement(&scanner);
    if (scanner.line < first_line)
        return NULL;
    if (!is_expression) {
        const struct scope *own = opens ? &scanner.scopes[--scanner.count] : NULL;
        if (!own || strlen(name) != (size_t)own->name_length ||
            memcmp(own->name, name, own->name_length) != 0)
            return NULL;
    }
    char *qualified = xstrdup(name);
    while (scanner.count) {
        const struct scope *scope = &scanner.scopes[--scanner.count];
        AUTO_FREE char *inner = qualified;
        qualified = xasprintf("%.*s.%s%s", scope->name_length, scope->name,
                              scope->is_class ? "" : "<locals>.", inner);
    }
    return qualified;
}
