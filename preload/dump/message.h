/* What the library tells the user. May be used anywhere that has 3 KB of stack. */
#ifndef PROFINJ_DUMP_MESSAGE_H
#define PROFINJ_DUMP_MESSAGE_H

#include "preload/dump/writer.h"

/* Notes which file stderr is, so that no message goes to one that the program put in its place. */
void message_start(void);

/*
 * Says one line on stderr, unless PROFINJ_QUIET is on, and keeps it for the dump. The format is
 * that of text_format(). Control characters are replaced.
 */
void message_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Only keeps it for the dump: for what an ancestor has said already. */
void message_keep(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether stderr was a terminal at the start, and messages are wanted. */
bool message_has_terminal(void);

/* Says a line on that terminal, and does not keep it. */
void message_say_on_terminal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes the messages that the dump does not have yet. */
void message_record(struct writer *writer);

#endif
