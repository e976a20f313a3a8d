/* The title that a process gave itself, and the name of its program that follows from it. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/profile/loader.h"

/* The last title, unless that only adds words to an earlier one, such as "is shutting down". */
static const char *choose_title(const struct dump *dump)
{
    const struct dump_text *command = dump_text(dump, DUMP_TEXT_COMMAND);
    const char *title = NULL;
    for (size_t i = 0; i < dump->text_count; i++) {
        const char *text = dump->texts[i].text;
        /* dirname() and strtok() cut argv[0] short in place. */
        if (dump->texts[i].kind != DUMP_TEXT_TITLE || (command && starts_with(command->text, text)))
            continue;
        if (!title || !starts_with(text, title) || text[strlen(title)] != ' ')
            title = text;
    }
    return title;
}

/* An idle process records nothing, so a running one is asked. Returns NULL if it has no title. */
static char *read_title(const struct dump *dump)
{
    const struct dump_text *command = dump_text(dump, DUMP_TEXT_COMMAND);
    AUTO_FREE char *path = xasprintf("/proc/%u/cmdline", dump->header.pid);
    FILE *file = command ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    char text[128];
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);
    /* The first word differs too where the program was started through the dynamic loader. */
    return strchr(text, ' ') && !starts_with(command->text, text) ? xstrdup(text) : NULL;
}

/* Up to the first number, address, path or option: "postgres: app shop" of all its sessions. */
static size_t constant_length(const char *title)
{
    size_t length = strcspn(title, " ");
    for (;;) {
        const char *word = title + length + strspn(title + length, " ");
        size_t size = strcspn(word, " ");
        if (!size ||
            (word[size - 1] != ':' && (!isalpha((unsigned char)*word) || memchr(word, '(', size))))
            return length;
        length = word + size - title;
    }
}

void process_name_program(struct profile_process *process)
{
    const char *recorded = choose_title(process->dump);
    char *title = process->is_running ? read_title(process->dump) : NULL;
    process->title = title = title || !recorded ? title : xstrdup(recorded);
    size_t length = title ? constant_length(title) : 0;
    process->program = length ? xstrndup(title, length) : xstrdup(process->name);
}
