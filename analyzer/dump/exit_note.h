/*
 * What `profinj record` saw of the command that it ran: a small text file beside the dumps, named
 * <host>.<pid>.exit. It is there even if the command left no dump.
 */
#ifndef PROFINJ_DUMP_EXIT_NOTE_H
#define PROFINJ_DUMP_EXIT_NOTE_H

#include <stdbool.h>
#include <stdint.h>

#define EXIT_NOTE_SUFFIX ".exit"

struct exit_note {
    char host[72];
    uint32_t pid;
    int wait_status;
    uint64_t start_realtime_ns;
    uint64_t elapsed_ns;
    uint64_t user_ns; /* these two include the descendants that were waited for */
    uint64_t kernel_ns;
    char program[1024];
    char problem[1024]; /* why the library could not be loaded into it, or empty */
};

/* Does nothing where the file cannot be created: the run is readable without it. */
void exit_note_write(const char *directory, const struct exit_note *note);

/* False if the file is not such a note. */
bool exit_note_read(const char *path, struct exit_note *note);

#endif
