/* Whether a tick fell in code that can take page faults. Runs in the signal handler. */
#ifndef PROFINJ_SOURCES_FAULTS_EVIDENCE_H
#define PROFINJ_SOURCES_FAULTS_EVIDENCE_H

#include "preload/thread/source.h"

enum fault_evidence {
    EVIDENCE_NONE,      /* user code, or a system call that failed or touches no user pages */
    EVIDENCE_WEAK_CALL, /* a system call that seldom faults: a short read, or a long write */
    EVIDENCE_CALL,      /* a system call that filled or populated a page or more */
    EVIDENCE_TRAP,      /* the kernel, outside any system call: nearly always a fault's handler */
};

enum fault_evidence fault_evidence_of(const struct interrupt *tick);

/* Whether the interrupted instruction cannot have faulted on data. It starts a decoder. */
bool fault_is_ruled_out(const struct interrupt *tick);

#endif
