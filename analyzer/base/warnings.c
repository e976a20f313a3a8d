#include "analyzer/base/warnings.h"

#include <stdarg.h>
#include <string.h>

#include "analyzer/base/alloc.h"

bool warnings_contain(const struct warnings *warnings, const char *text)
{
    for (size_t i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->items[i].text, text) == 0)
            return true;
    }
    return false;
}

void warnings_add(struct warnings *warnings, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);

    if (warnings_contain(warnings, text)) {
        free(text);
        return;
    }
    *ARRAY_PUSH(warnings->items, warnings->count, warnings->capacity) =
        (struct warning){code, text};
}

size_t warnings_count(const struct warnings *warnings, const char *code)
{
    size_t count = 0;
    for (size_t i = 0; i < warnings->count; i++)
        count += strcmp(warnings->items[i].code, code) == 0;
    return count;
}

void warnings_deinit(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->items[i].text);
    free(warnings->items);
    *warnings = (struct warnings){0};
}
