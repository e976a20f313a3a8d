/* Shortens a command so that the words stay which other commands of the same program lack. */
#ifndef PROFINJ_VIEWS_REPORT_COMMAND_LINE_H
#define PROFINJ_VIEWS_REPORT_COMMAND_LINE_H

#include "analyzer/base/name_ids.h"
#include "analyzer/profile/profile.h"

/* For each word of each program, how many commands have it. Starts as all zero. */
struct command_words {
    struct name_ids ids;
    struct word_use *uses; /* by id */
    size_t capacity;
};

void command_words_add(struct command_words *words, const struct profile_process *process);
void command_words_deinit(struct command_words *words);

/* The title or command of a process that was added, escaped, in `width` columns. Free it. */
char *command_line_fit(struct command_words *words, const struct profile_process *process,
                       size_t width);

#endif
