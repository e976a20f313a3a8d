/* One row of a table of options. The tables drive parsing, --help, the man page and completion. */
#ifndef PROFINJ_CLI_OPTION_H
#define PROFINJ_CLI_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each says what `target` points to. A target keeps its value unless the option is given. */
enum option_type {
    OPTION_FLAG,    /* bool */
    OPTION_TEXT,    /* const char * */
    OPTION_LIST,    /* struct text_list: the option may be repeated */
    OPTION_COUNT,   /* uint64_t */
    OPTION_PERCENT, /* double: 10 for "10" or "10%" */
    OPTION_TIME,    /* uint64_t, in ns */
    OPTION_MOMENT,  /* struct moment */
    OPTION_SIZE,    /* uint64_t, in bytes */
    OPTION_CHOICE,  /* int: the index of one of `choice`'s names */
    OPTION_SETTING, /* const char *: a value that `setting` accepts */
};

/* Does not own its texts. */
struct text_list {
    const char **items;
    size_t count;
    size_t capacity;
};

struct setting;

struct option_spec {
    const char *name;        /* without dashes; NULL ends a table */
    const char *placeholder; /* "N"; NULL for a flag. FILE, DIR and PATH complete as such */
    const char *help;        /* starts with a capital, has no full stop */
    enum option_type type;
    void *target;
    char letter;                         /* the short form, if any */
    const char *(*choice)(size_t index); /* names in lower case, then NULL */
    char *(*check)(const char *value);   /* optional: returns why a value is refused, or NULL */
    const struct setting *setting;
};

/* Stores a value. Returns NULL, or else why it is refused, which the caller frees. */
char *option_store(const struct option_spec *option, const char *value);

/* "a, b or c". Free it. */
char *option_list_choices(const struct option_spec *option);

/* Whether the option may stand without a value: a flag, or a setting that is a switch. */
bool option_is_switch(const struct option_spec *option);

void text_list_add(struct text_list *list, const char *text);
void text_list_deinit(struct text_list *list);

#endif
