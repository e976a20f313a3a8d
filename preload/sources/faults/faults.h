/* Page faults. */
#ifndef PROFINJ_SOURCES_FAULTS_FAULTS_H
#define PROFINJ_SOURCES_FAULTS_FAULTS_H

#include "preload/thread/thread.h"

/* An entered thread has been given fresh memory, so faults are likely to follow. */
void faults_expect(struct thread *thread, size_t bytes);

#endif
