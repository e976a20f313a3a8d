#include "analyzer/views/render/messages.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/progress.h"
#include "analyzer/views/render/terminal.h"

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    progress_end();
    fflush(stdout);
    text_print(stderr, "profinj: %s\n", text);
}

void warnings_print(const struct warnings *warnings)
{
    progress_end();
    fflush(stdout);
    for (size_t i = 0; i < warnings->count; i++) {
        AUTO_FREE char *escaped = text_escaped(warnings->items[i].text);
        fprintf(stderr, "profinj: %swarning:%s %s\n", terminal_style(stderr, STYLE_YELLOW),
                terminal_style(stderr, STYLE_PLAIN), escaped);
    }
}

void warnings_write_json(const struct warnings *warnings, struct json *json)
{
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < warnings->count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "code", warnings->items[i].code);
        json_string(json, "text", warnings->items[i].text);
        json_end_object(json);
    }
    json_end_array(json);
}
