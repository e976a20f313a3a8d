/* What the library tells the user. May be used anywhere that has 3 KB of stack. */
#ifndef PROFINJ_DUMP_MESSAGE_H
#define PROFINJ_DUMP_MESSAGE_H

#include "preload/dump/writer.h"

/* Notes which file stderr is, so that no message goes to one that the program put in its place. */
void message_start(void);

enum message_route {
    MESSAGE_STDERR,   /* and the dump */
    MESSAGE_DUMP,     /* only: for what another process of the run has printed already */
    MESSAGE_TERMINAL, /* only: see message_has_terminal() */
};

/* One line, formatted by text_format(), with control characters replaced. Obeys PROFINJ_QUIET. */
void message_send(enum message_route route, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define message_say(...) message_send(MESSAGE_STDERR, __VA_ARGS__)
#define message_keep(...) message_send(MESSAGE_DUMP, __VA_ARGS__)

/* Whether stderr was a terminal at the start, and messages are wanted. */
bool message_has_terminal(void);

/* Writes the messages that the dump does not have yet. */
void message_record(struct writer *writer);

#endif
