#include "analyzer/cli/option.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/moment.h"
#include "analyzer/cli/suggest.h"
#include "preload/common/quantity.h"
#include "preload/common/settings.h"

void text_list_add(struct text_list *list, const char *text)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) = text;
}

void text_list_deinit(struct text_list *list)
{
    free(list->items);
    *list = (struct text_list){0};
}

bool option_is_switch(const struct option_spec *option)
{
    return !option->placeholder;
}

char *option_list_choices(const struct option_spec *option)
{
    char *list = xstrdup(option->choice(0));
    for (size_t i = 1; option->choice(i); i++) {
        AUTO_FREE char *shorter = list;
        list =
            xasprintf("%s%s%s", shorter, option->choice(i + 1) ? ", " : " or ", option->choice(i));
    }
    return list;
}

static char *store_choice(const struct option_spec *option, const char *value)
{
    struct suggestion suggestion = {.typed = value};
    for (size_t i = 0; option->choice(i); i++) {
        if (substring_is(substring_trim(value, strlen(value)), option->choice(i))) {
            *(int *)option->target = (int)i;
            return NULL;
        }
        suggestion_offer(&suggestion, option->choice(i));
    }
    AUTO_FREE char *choices = option_list_choices(option);
    if (suggestion.best)
        return xasprintf("did you mean '%s'? It takes %s", suggestion.best, choices);
    return xasprintf("expected %s", choices);
}

static bool parse_percent(const char *text, double *percent)
{
    char *end;
    double number = strtod(text, &end);
    struct substring unit = substring_trim(end, strlen(end));
    if (end == text || !isfinite(number) || number < 0 || (unit.length && !substring_is(unit, "%")))
        return false;
    *percent = number;
    return true;
}

static char *expect(bool accepted, const char *expected)
{
    return accepted ? NULL : xasprintf("expected %s", expected);
}

static char *store_setting(const struct option_spec *option, const char *value)
{
    struct settings scratch;
    *(const char **)option->target = value;
    return expect(setting_parse(option->setting, value, &scratch), option->setting->accepted);
}

char *option_store(const struct option_spec *option, const char *value)
{
    char *refusal = option->check ? option->check(value) : NULL;
    if (refusal)
        return refusal;
    switch (option->type) {
    case OPTION_FLAG:
        return expect(quantity_parse_switch(value, option->target), "on or off");
    case OPTION_TEXT:
        *(const char **)option->target = value;
        return NULL;
    case OPTION_LIST:
        text_list_add(option->target, value);
        return NULL;
    case OPTION_COUNT:
        return expect(quantity_parse_count(value, option->target), "a whole number");
    case OPTION_PERCENT:
        return expect(parse_percent(value, option->target), "a percentage such as 0.5 or 10%");
    case OPTION_TIME:
        return expect(quantity_parse_time(value, option->target),
                      "a time such as 500ms, 10s or 2m");
    case OPTION_MOMENT:
        return expect(moment_parse(value, option->target),
                      "a time such as 500ms, 10s or 2m, or a clock time such as 14:05 or "
                      "2025-03-01T14:05");
    case OPTION_SIZE:
        return expect(quantity_parse_size(value, option->target), "a size such as 4096, 64K or 1G");
    case OPTION_CHOICE:
        return store_choice(option, value);
    default:
        return store_setting(option, value);
    }
}
