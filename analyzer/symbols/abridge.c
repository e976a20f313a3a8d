#include "analyzer/symbols/abridge.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static size_t operator_length(const char *text)
{
    static const char *const operators[] = {"()", "<=>", "<<=", ">>=", "->*", "<<", ">>",
                                            "<=", ">=",  "->",  "<",   ">",   NULL};
    for (const char *const *sign = operators; *sign; sign++) {
        if (starts_with(text, *sign))
            return strlen(*sign);
    }
    return 0;
}

/* The length of the first piece of `text`. A bracket that opens or closes is a piece alone. */
static size_t token_length(const char *text)
{
    static const char *const phrases[] = {"(anonymous namespace)", "->", NULL};
    for (const char *const *phrase = phrases; *phrase; phrase++) {
        if (starts_with(text, *phrase))
            return strlen(*phrase);
    }
    size_t length = 0;
    while (is_word_byte(text[length]))
        length++;
    if (length == strlen("operator") && starts_with(text, "operator"))
        length += operator_length(text + length);
    return length ? length : 1;
}

/* What follows the bracket that closes the one at `text`. */
static const char *skip_group(const char *text)
{
    size_t parentheses = 0, angles = 0;
    char previous = '\0';
    do {
        size_t length = token_length(text);
        char sign = length == 1 ? *text : '\0';
        /* An angle bracket inside parentheses, or "<" after them, may be a comparison. */
        if (sign == '(')
            parentheses++;
        else if (parentheses > 0)
            parentheses -= sign == ')';
        else
            angles += (sign == '<' && previous != ')') - (sign == '>');
        previous = sign;
        text += length;
    } while (*text && parentheses + angles > 0);
    return text;
}

static const char *skip_qualifiers(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};
    for (const char *const *qualifier = qualifiers; *qualifier; qualifier++) {
        if (starts_with(text, *qualifier))
            text += strlen(*qualifier);
    }
    return text;
}

/* Rust's "<T as Trait>::f" and "m::<impl T>::f" name a type, and are no list of arguments. */
static bool opens_type(const char *name, const char *bracket)
{
    return bracket == name || starts_with(bracket, "<impl ") || starts_with(bracket, "<lambda");
}

/* Go's "main.(*T).f" names a receiver. */
static bool opens_parameters(const char *name, const char *bracket)
{
    return bracket != name && bracket[-1] != '.';
}

char *abridge(const char *name, struct abridgement form)
{
    /* At worst, each "<" becomes "<…>". */
    char *result = xmalloc(strlen(name) * strlen("<…>") + 1), *end = result;
    unsigned depth = 0, types = 0;
    for (const char *text = name; *text;) {
        size_t length = token_length(text);
        const char *sign = length == 1 ? text : "";
        if (starts_with(text, "[abi:") && !form.has_parameters) {
            text += strcspn(text, "]");
            text += *text != '\0';
        } else if (*sign == '(' && depth + types == 0 && !form.has_parameters &&
                   opens_parameters(name, text)) {
            /* D writes the arguments of a template as "mix!(int)". */
            end -= end - result > 1 && end[-1] == '!' && !strstr(name, "operator!");
            text = skip_qualifiers(skip_group(text));
        } else if (*sign == '<' && depth + types == 0 && opens_type(name, text)) {
            types++;
            *end++ = *text++;
        } else if (*sign == '<' && depth == form.template_depth) {
            text = skip_group(text);
            while (depth == 0 && end > result && (end[-1] == ' ' || end[-1] == ':'))
                end--;
            end = stpcpy(end, depth > 0 ? "<…>" : "");
        } else {
            depth += *sign == '<';
            if (*sign == '>' && depth + types > 0)
                *(depth > 0 ? &depth : &types) -= 1;
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    *end = '\0';
    return result;
}
