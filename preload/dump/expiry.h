/*
 * Under PROFINJ_KEEP, deletes the dumps of processes that have ended, oldest first, once they
 * exceed that size together or that age. Each new process does a few steps of this.
 */
#ifndef PROFINJ_DUMP_EXPIRY_H
#define PROFINJ_DUMP_EXPIRY_H

/* At the start of a process image, with its header filled in. `fd` is its dump. */
void expiry_start(int directory, int fd);

#endif
