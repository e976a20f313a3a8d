#include "analyzer/cli/function_name.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/suggest.h"

/* The last parentheses hold the parameters, unless a name follows: "(anonymous namespace)::f". */
static char *without_parameters(const char *name)
{
    const char *end = strrchr(name, ')');
    if (!end || strpbrk(end, ":.}>"))
        return xstrdup(name);
    int depth = 0;
    for (size_t i = end - name; i > 0; i--) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (depth == 0)
            return xstrndup(name, i);
    }
    return xstrdup(name);
}

static bool ends_with(const char *text, size_t length, const char *end)
{
    return length >= strlen(end) && strncmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* Leaves out template arguments and ABI tags. */
static char *without_brackets(const char *name)
{
    char *plain = xmalloc(strlen(name) + 1);
    size_t length = 0;
    int depth = 0;
    for (const char *c = name; *c; c++) {
        bool is_operator =
            depth == 0 && (ends_with(plain, length, "operator") ||
                           (*c == '<' && ends_with(plain, length, "operator<") && c[-1] == '<'));
        if ((*c == '<' && !is_operator) || (*c == '[' && (depth > 0 || starts_with(c, "[abi:"))))
            depth++;
        else if (depth > 0)
            depth -= *c == '>' || *c == ']';
        else
            plain[length++] = *c;
    }
    plain[length] = '\0';
    return plain;
}

/* A return type or a scope may come before what was typed. */
static enum name_fit fit_form(const char *form, const char *typed)
{
    size_t length = strlen(form);
    if (!ends_with(form, length, typed))
        return FIT_NONE;
    size_t start = length - strlen(typed);
    if (start == 0)
        return FIT_PLAIN;
    return strchr(": .", form[start - 1]) ? FIT_TAIL : FIT_NONE;
}

enum name_fit function_name_fit(const char *name, const char *typed)
{
    if (strcmp(name, typed) == 0)
        return FIT_WHOLE;
    AUTO_FREE char *bare = without_parameters(name);
    AUTO_FREE char *plain = without_brackets(bare);
    const char *forms[] = {name, bare, plain};
    enum name_fit best = FIT_NONE;
    for (size_t i = 0; *typed && i < ARRAY_LENGTH(forms); i++) {
        enum name_fit fit = fit_form(forms[i], typed);
        best = fit > best ? fit : best;
    }
    if (best != FIT_NONE)
        return best;
    /* glibc's "__memset_avx2" is what a call of memset runs. */
    if (*typed && starts_with(name, "__") && starts_with(name + 2, typed) &&
        name[2 + strlen(typed)] == '_')
        return FIT_VARIANT;
    const char *scope_end = strrchr(plain, ':');
    bool is_similar = strcasestr(plain, typed) || suggestion_distance(typed, plain) != SIZE_MAX ||
                      (scope_end && suggestion_distance(typed, scope_end + 1) != SIZE_MAX);
    return is_similar ? FIT_SIMILAR : FIT_NONE;
}

static bool path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path);
    return ends_with(path, length, end) &&
           (length == strlen(end) || path[length - strlen(end) - 1] == '/');
}

bool function_is_at(const struct function *function, const char *place)
{
    if (strcmp(function->module->name, place) == 0)
        return true;
    if (!function->file)
        return false;
    AUTO_FREE char *with_line = xasprintf("%s:%u", function->file, function->line);
    return path_ends_with(function->file, place) || path_ends_with(with_line, place);
}
