/* Parses a command line. Options and operands come in any order, until `--`. */
#include "analyzer/cli/arguments.h"

#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/suggest.h"
#include "analyzer/views/render/messages.h"
#include "preload/common/quantity.h"
#include "preload/common/settings.h"

int usage_error(const struct arguments *arguments, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvasprintf(format, list);
    va_end(list);
    if (strchr(text, '?'))
        message_print("%s", text);
    else
        message_print("%s; see 'profinj %s --help'", text, arguments->command->name);
    return STATUS_BAD_USAGE;
}

size_t arguments_row_limit(const struct arguments *arguments, size_t text_default)
{
    if (arguments->top == (uint64_t)NOT_GIVEN)
        return arguments->format == FORMAT_TEXT ? text_default : SIZE_MAX;
    return arguments->top ? arguments->top : SIZE_MAX;
}

const char *arguments_take_operand(struct arguments *arguments)
{
    struct text_list *operands = &arguments->operands;
    if (operands->count == 0)
        return NULL;
    const char *first = operands->items[0];
    memmove(operands->items, operands->items + 1, --operands->count * sizeof(*operands->items));
    return first;
}

static const struct option_spec *find_by_name(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].name, name) == 0)
            return &arguments->options[i];
    }
    return NULL;
}

static bool refuse_unknown(const struct arguments *arguments, const char *word)
{
    AUTO_FREE char *typed = xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = typed + strspn(typed, "-")};
    for (size_t i = 0; i < arguments->option_count; i++)
        suggestion_offer(&suggestion, arguments->options[i].name);
    const char *command = arguments->command->name;
    if (suggestion.best)
        usage_error(arguments, "%s has no option '%s'; did you mean '--%s'?", command, typed,
                    suggestion.best);
    else
        usage_error(arguments, "%s has no option '%s'", command, typed);
    return false;
}

bool argument_is_mistyped_path(const char *path)
{
    return path_is_mistyped(path) && access(path, F_OK) != 0;
}

/*
 * Expands "~" in the path that starts at `offset` of a word, as a shell does not after "--option="
 * or in quotes. Returns NULL after a message.
 */
static const char *expand_path(struct arguments *arguments, const char *word, size_t offset)
{
    AUTO_FREE char *path = path_expand_home(word + offset);
    if (!path) {
        usage_error(arguments, "cannot expand '%s': HOME is not set", word + offset);
        return NULL;
    }
    char *expanded = xasprintf("%.*s%s", (int)offset, word, path);
    *ARRAY_PUSH(arguments->expanded, arguments->expanded_count, arguments->expanded_capacity) =
        expanded;
    return expanded;
}

/* Returns the value to store, or NULL after a message. */
static const char *resolve_paths(struct arguments *arguments, const struct option_spec *option,
                                 const char *value)
{
    static const char *const placeholders[] = {"FILE", "DIR", "PATH", "OLD=NEW", NULL};
    if (option_is_switch(option) || !starts_with_any(option->placeholder, placeholders))
        return value;
    if (argument_is_mistyped_path(value)) {
        usage_error(arguments, "bad --%s '%s': expected a path " PATH_ACCEPTED, option->name,
                    value);
        return NULL;
    }
    value = expand_path(arguments, value, 0);
    const char *equals = value && strchr(option->placeholder, '=') ? strchr(value, '=') : NULL;
    return equals ? expand_path(arguments, value, equals + 1 - value) : value;
}

static bool take_operand(struct arguments *arguments, const char *word)
{
    word = expand_path(arguments, word, 0);
    if (word)
        text_list_add(&arguments->operands, word);
    return word != NULL;
}

/* `value` is what was joined to the option, if anything. Otherwise the next word may be taken. */
static bool take_value(struct arguments *arguments, const struct option_spec *option,
                       const char *value, char ***next)
{
    if (!value && option_is_switch(option)) {
        struct settings scratch;
        bool follows = option->type == OPTION_SETTING && **next && (*next)[1] && ***next &&
                       setting_parse(option->setting, **next, &scratch);
        /* In `--quiet true` and `--quiet yes word`, the words are programs. */
        if (follows && (strcmp(**next, "true") == 0 || strcmp(**next, "false") == 0 ||
                        strcmp(**next, "yes") == 0))
            follows = (*next)[1][0] == '-';
        value = follows ? *(*next)++ : "on";
    } else if (!value && **next && strcmp(**next, "--") != 0) {
        value = *(*next)++;
    } else if (!value) {
        usage_error(arguments, "--%s needs a value: --%s %s", option->name, option->name,
                    option->placeholder);
        return false;
    }
    value = resolve_paths(arguments, option, value);
    if (!value)
        return false;
    AUTO_FREE char *refusal = option_store(option, value);
    if (refusal)
        usage_error(arguments, "bad --%s '%s': %s", option->name, value, refusal);
    return !refusal;
}

static bool parse_long(struct arguments *arguments, const char *word, char ***next)
{
    const char *equals = strchr(word, '=');
    AUTO_FREE char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    const struct option_spec *option = find_by_name(arguments, name);
    if (option)
        return take_value(arguments, option, equals ? equals + 1 : NULL, next);
    option = !equals && strncmp(name, "no-", 3) == 0 ? find_by_name(arguments, name + 3) : NULL;
    if (option && option_is_switch(option))
        return take_value(arguments, option, "off", next);
    return refuse_unknown(arguments, word);
}

static bool parse_short(struct arguments *arguments, const char *word, char ***next)
{
    AUTO_FREE char *name = xstrndup(word + 1, strcspn(word + 1, "="));
    /* "-metric" is a typo for "--metric", and not -m with the value "etric". */
    if (find_by_name(arguments, name))
        return refuse_unknown(arguments, word);
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct option_spec *option = &arguments->options[i];
        if (option->letter == word[1] && !(word[2] && option_is_switch(option)))
            return take_value(arguments, option, word[2] ? word + 2 + (word[2] == '=') : NULL,
                              next);
    }
    return refuse_unknown(arguments, word);
}

static bool check_together(const struct arguments *arguments)
{
    struct moment from = arguments->from, to = arguments->to;
    if (from.kind && arguments->last_ns) {
        usage_error(arguments, "give either --from or --last, not both");
        return false;
    }
    bool is_comparable = from.kind ? from.kind == to.kind : to.kind == MOMENT_ELAPSED;
    if (is_comparable && to.kind != MOMENT_TIME_OF_DAY && from.ns >= to.ns) {
        usage_error(arguments, "--to must be later than --from");
        return false;
    }
    if (arguments->operands.count > 0 && !arguments->command->operands) {
        usage_error(arguments, "unexpected argument '%s'", arguments->operands.items[0]);
        return false;
    }
    return true;
}

bool arguments_parse(struct arguments *arguments, char **words)
{
    bool launches = arguments->command->groups & OPTIONS_LAUNCH;
    bool only_launches = launches && !(arguments->command->groups & OPTIONS_PATHS);
    bool options_ended = false;
    while (*words && !arguments->help) {
        char *word = *words;
        bool is_option = !options_ended && word[0] == '-' && word[1] != '\0';
        if (!is_option && (only_launches || (launches && options_ended))) {
            arguments->program = words;
            break;
        }
        words++;
        if (!is_option) {
            if (!take_operand(arguments, word))
                return false;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long : parse_short)(arguments, word, &words)) {
            return false;
        }
    }
    return arguments->help || check_together(arguments);
}
