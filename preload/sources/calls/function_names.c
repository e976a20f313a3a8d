#include "preload/sources/calls/function_names.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "preload/common/compiler.h"

enum {
    MAX_NAME = 4096
};

struct name_buffer {
    char text[MAX_NAME];
    size_t length;
};

static const struct {
    const char *text;
    enum symbol_piece piece;
} suffixes[] = {
    {".cold", PIECE_COLD},           {".part.", PIECE_PART},         {".constprop.", PIECE_CLONE},
    {".isra.", PIECE_CLONE},         {".specialized.", PIECE_CLONE}, {".lto_priv.", PIECE_FUNCTION},
    {".localalias", PIECE_FUNCTION}, {".llvm.", PIECE_FUNCTION},     {".__uniq.", PIECE_FUNCTION},
    {"@", PIECE_FUNCTION},
};

static bool is_identifier(char letter)
{
    return letter == '_' || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of a token like "operator<<" at `at`, whose symbols are not brackets; else 1. */
static size_t token_length(const char *text, const char *at)
{
    static const char *const signs[] = {"<=>", "<<", ">>", "->", "<", ">", ","};
    if (!starts_with(at, "operator") || (at > text && is_identifier(at[-1])))
        return 1;
    size_t length = strlen("operator");
    length += strspn(at + length, " ");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (starts_with(at + length, signs[i]))
            return length + strlen(signs[i]);
    return 1;
}

bool function_list_next(const char **list, struct substring *name)
{
    while (**list) {
        const char *start = *list;
        for (int depth = 0; **list && (depth > 0 || **list != ',');
             *list += token_length(start, *list))
            depth += !!strchr("(<[{", **list) - !!strchr(")>]}", **list);
        *name = substring_trim(start, *list - start);
        *list += **list == ',';
        if (name->length)
            return true;
    }
    return false;
}

enum symbol_piece symbol_piece(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strstr(symbol, suffixes[i].text))
            return suffixes[i].piece;
    return PIECE_FUNCTION;
}

static size_t length_without_suffix(const char *symbol)
{
    size_t length = strcspn(symbol, ".@");
    for (; symbol[length]; length += 1 + strcspn(symbol + length + 1, ".@"))
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (starts_with(symbol + length, suffixes[i].text))
                return length;
    return length;
}

static void append(const char *text, size_t length, void *argument)
{
    struct name_buffer *buffer = argument;
    for (size_t i = 0; i < length && buffer->length < MAX_NAME - 1; i++)
        if (text[i] != ' ')
            buffer->text[buffer->length++] = text[i];
    buffer->text[buffer->length] = '\0';
}

static void fill(struct name_buffer *buffer, const char *text, size_t length)
{
    buffer->length = 0;
    append(text, length, buffer);
}

static const char *past_template_arguments(const char *start)
{
    const char *at = start;
    int depth = 0;
    do {
        depth += (*at == '<') - (*at == '>');
        at += token_length(start, at);
    } while (*at && depth > 0);
    return at;
}

/* Whether `full`, from `at` on, is `name` with or without the parts that may be left out. */
static bool matches_at(const char *name, const char *full, const char *at)
{
    while (*at) {
        size_t length = token_length(full, at);
        if (starts_with(at, "[abi:") && !starts_with(name, "[abi:")) {
            at += strcspn(at, "]");
            at += *at == ']';
        } else if (strncmp(name, at, length) == 0) {
            name += length;
            at += length;
        } else if (*at == '<') {
            at = past_template_arguments(at);
        } else {
            return !*name && at > full && at[-1] == ')' && starts_with(at, "const");
        }
    }
    return !*name;
}

static enum name_match match_demangled(const char *name, const char *full)
{
    if (matches_at(name, full, full))
        return MATCH_WHOLE;
    for (const char *at = full; *at;) {
        if (starts_with(at, "::") && matches_at(name, full, at + 2))
            return MATCH_INNER;
        at = *at == '<' ? past_template_arguments(at) : at + token_length(full, at);
    }
    return MATCH_NONE;
}

/* Skips the demangler for most symbols: a mangled name contains its identifiers verbatim. */
static bool may_match_mangled(struct substring name, const char *symbol)
{
    struct substring first = {name.start, 0};
    while (first.length < name.length && is_identifier(name.start[first.length]))
        first.length++;
    return substring_is(first, "std") || substring_is(first, "operator") ||
           memmem(symbol, strlen(symbol), first.start, first.length);
}

static enum name_match match_mangled(struct substring typed, struct substring symbol)
{
    struct name_buffer name = {0};
    struct name_buffer mangled;
    struct name_buffer full;
    fill(&name, typed.start, typed.length);
    fill(&mangled, symbol.start, symbol.length);
    fill(&full, "", 0);
    if (rust_demangle_callback(mangled.text, DMGL_NO_OPTS, append, &full))
        return match_demangled(name.text, full.text);
    enum name_match best = MATCH_NONE;
    for (int options = 0; options <= DMGL_PARAMS; options++) {
        fill(&full, "", 0);
        if (cplus_demangle_v3_callback(mangled.text, options | DMGL_RET_DROP, append, &full)) {
            enum name_match match = match_demangled(name.text, full.text);
            best = MAX(best, match);
        }
    }
    return best;
}

static bool ends_with(struct substring text, struct substring end)
{
    return text.length >= end.length &&
           memcmp(text.start + text.length - end.length, end.start, end.length) == 0;
}

/* gfortran calls `f` "f_", and "__module_MOD_f" in a module. */
static bool is_fortran_name(struct substring name, struct substring symbol)
{
    if (symbol.length == name.length + 1 && symbol.start[name.length] == '_')
        return memcmp(symbol.start, name.start, name.length) == 0;
    return ends_with(symbol, name) &&
           ends_with((struct substring){symbol.start, symbol.length - name.length},
                     (struct substring){"_MOD_", strlen("_MOD_")});
}

enum name_match function_name_match(struct substring name, const char *symbol)
{
    if (symbol[0] != name.start[0] && symbol[0] != '_')
        return MATCH_NONE;
    struct substring stem = {symbol, length_without_suffix(symbol)};
    if (strncmp(symbol, name.start, name.length) == 0 &&
        (name.length == stem.length || !symbol[name.length]))
        return MATCH_WHOLE;
    if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
        return may_match_mangled(name, symbol) ? match_mangled(name, stem) : MATCH_NONE;
    return is_fortran_name(name, stem) ? MATCH_INNER : MATCH_NONE;
}
