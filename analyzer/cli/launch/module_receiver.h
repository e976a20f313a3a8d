/*
 * While a program runs, takes the descriptors of its modules from the library, and copies the files
 * to the cache. preload/dump/handover.h is the other end.
 */
#ifndef PROFINJ_CLI_LAUNCH_MODULE_RECEIVER_H
#define PROFINJ_CLI_LAUNCH_MODULE_RECEIVER_H

#include "analyzer/cli/launch/environment.h"

struct module_receiver;

/* Starts a thread, and puts its address in the program's environment. NULL if that fails. */
struct module_receiver *module_receiver_start(struct environment *environment);

/* Returns when all that was sent has been copied. Takes NULL too. */
void module_receiver_stop(struct module_receiver *receiver);

#endif
