/* Starts and ends the recording of a process image: at load, fork, exec and exit. */
#ifndef PROFINJ_RUNTIME_PROCESS_LIFECYCLE_H
#define PROFINJ_RUNTIME_PROCESS_LIFECYCLE_H

#include "preload/dump/process.h"

/* Starts the library unless that has been tried. The caller holds no lock of libc or of malloc. */
void process_start(void);

/* Gives a forked child a dump of its own. */
void process_start_forked(void);

/* Completes the dump. Returns false if there was nothing to complete. May be called anywhere. */
bool process_finish(enum dump_end end, int status);

/* Resumes recording after process_finish(), because the exec failed. */
void process_resume(void);

#endif
