/* Page faults. */
#ifndef PROFINJ_SOURCES_FAULTS_FAULTS_H
#define PROFINJ_SOURCES_FAULTS_FAULTS_H

#include "preload/thread/thread.h"

/* Call in the profiler when the thread has been given new memory, so faults are likely. */
void faults_expect(struct thread *thread, size_t bytes);

#endif
