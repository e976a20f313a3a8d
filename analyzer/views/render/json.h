/*
 * A streaming JSON writer. `key` is NULL inside an array and at the top. The output is valid UTF-8
 * whatever bytes go in, and is safe on a terminal and inside an HTML script element.
 */
#ifndef PROFINJ_VIEWS_RENDER_JSON_H
#define PROFINJ_VIEWS_RENDER_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with `struct json json = {.out = stdout};`. */
struct json {
    FILE *out;
    bool compact; /* no spaces or line breaks; otherwise the outer two levels have one a member */
    unsigned depth;
    bool follows_value;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL gives null. A byte that is not UTF-8 becomes the four characters "\xff". */
void json_string(struct json *json, const char *key, const char *text);

/* NAN gives null. */
void json_number(struct json *json, const char *key, double number);

void json_integer(struct json *json, const char *key, int64_t integer);
void json_bool(struct json *json, const char *key, bool truth);
void json_null(struct json *json, const char *key);

#endif
