/*
 * The library's descriptors, kept out of the program's way: at high numbers, within a budget, and
 * moved aside when the program wants their number. May be used in a handler or a hook.
 */
#ifndef PROFINJ_SYS_DESCRIPTORS_H
#define PROFINJ_SYS_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A descriptor that the library keeps open. Its number may change. */
struct descriptor;

/* Only this process moves descriptors, or waits for its other threads. A child has its own table.
 */
void descriptors_set_owner(uint32_t pid);

/*
 * A new descriptor takes the lowest free number, where another thread's close or dup2 could hit it.
 * So open it, and adopt or close it, between these two calls, with signals blocked. The first fails
 * if a close or dup2 of the program's does not end within about 5 ms.
 */
bool descriptors_begin_open(void);
void descriptors_end_open(void);

/* Those two with an open and a close, for short use. An error is negative, and safe to close. */
int descriptors_open_briefly(const char *path, int flags);
void descriptors_close_brief(int fd);

/* Whether the budget has room for one more. */
bool descriptors_have_room(void);

/* Grows the kernel's descriptor table now. With a second thread, that takes tens of ms. */
void descriptors_grow_table(void);

/* Moves `fd` to a high number. NULL if there is no room; `fd` is closed either way. */
struct descriptor *descriptor_adopt(int fd);
void descriptor_close(struct descriptor *descriptor);

/* Returns the number, valid until descriptor_put(); or -1, which needs no put, if it was lost. */
int descriptor_get(struct descriptor *descriptor);
void descriptor_put(struct descriptor *descriptor);

/* Reads a file's start, and ends it with a zero byte. Signals are blocked. Returns the length. */
size_t descriptors_read_file(const char *path, char *buffer, size_t size);

/* The same for what /proc has on a thread of this process, such as "stat". */
size_t descriptors_read_task_file(uint32_t tid, const char *name, char *buffer, size_t size);

/* Whether a number is, or has been, one of the library's. */
bool descriptors_have_used(int fd);

/* Closes all that a forked child inherited. */
void descriptors_after_fork(void);

/* For the hooks. The program's close or dup2 runs between the first two. */
void descriptors_begin_close(void);
void descriptors_end_close(void);
/* At thread exit: ends a close in which the thread was cancelled. */
void descriptors_end_thread(void);

/* The lowest of the library's numbers in a range, or -1. */
int descriptors_find(unsigned first, unsigned last);
/* If the library holds this number, moves its descriptor to another. */
void descriptors_vacate(int fd);

#endif
