/*
 * Under PROFINJ_KEEP, deletes the dumps of processes that have ended, oldest first, once they
 * exceed that size together or that age. Each new process does a few steps of this.
 */
#ifndef PROFINJ_DUMP_EXPIRY_H
#define PROFINJ_DUMP_EXPIRY_H

#include "preload/sys/descriptors.h"

/*
 * At the start of a process image, with its header filled in. Takes over `fd`, which is its dump,
 * and returns it, to be kept open. Without room for that it returns NULL, and the dump will stay.
 */
struct descriptor *expiry_start(int directory, int fd);

#endif
