#include "analyzer/views/render/json.h"

#include <math.h>

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"

enum {
    BROKEN_LEVELS = 2
};

static void write_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        uint32_t c;
        size_t length = utf8_decode(text, &c);
        if (length == 0)
            fprintf(out, "\\\\x%02x", c);
        else if (c == '"' || c == '\\')
            fprintf(out, "\\%c", (int)c);
        else if (character_is_control(c) || (c == '<' && (text[1] == '/' || text[1] == '!')))
            fprintf(out, "\\u%04x", c);
        else
            fwrite_unlocked(text, 1, length, out);
        text += length ? length : 1;
    }
    putc_unlocked('"', out);
}

static bool breaks_lines(const struct json *json)
{
    return !json->compact && json->depth > 0 && json->depth <= BROKEN_LEVELS;
}

static void begin_value(struct json *json, const char *key)
{
    if (json->follows_value)
        fputs_unlocked(json->compact || breaks_lines(json) ? "," : ", ", json->out);
    if (breaks_lines(json))
        fprintf(json->out, "\n%*s", (int)json->depth * 2, "");
    if (key) {
        write_string(json->out, key);
        fputs_unlocked(json->compact ? ":" : ": ", json->out);
    }
    json->follows_value = true;
}

static void write_literal(struct json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs_unlocked(literal, json->out);
}

static void begin_container(struct json *json, const char *key, const char *bracket)
{
    write_literal(json, key, bracket);
    json->depth++;
    json->follows_value = false;
}

static void end_container(struct json *json, char bracket)
{
    if (breaks_lines(json) && json->follows_value)
        fprintf(json->out, "\n%*s", (int)(json->depth - 1) * 2, "");
    putc_unlocked(bracket, json->out);
    json->follows_value = --json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, "{");
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, "[");
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    write_literal(json, key, text ? "" : "null");
    if (text)
        write_string(json->out, text);
}

void json_number(struct json *json, const char *key, double number)
{
    if (fabs(number) < 1e15 && number == (double)(int64_t)number)
        json_integer(json, key, (int64_t)number);
    else
        write_literal(json, key, isfinite(number) ? data_number(number).text : "null");
}

/* An export holds millions of these, and printf would take most of its time. */
void json_integer(struct json *json, const char *key, int64_t integer)
{
    char text[sizeof("-9223372036854775808")] = "";
    char *start = text + sizeof(text) - 1;
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do {
        *--start = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (integer < 0)
        *--start = '-';
    write_literal(json, key, start);
}

void json_bool(struct json *json, const char *key, bool truth)
{
    write_literal(json, key, truth ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    write_literal(json, key, "null");
}
