/* Finds the process's language runtime, if it has one whose frames the library can read. */
#ifndef PROFINJ_RUNTIME_INTERPRETERS_H
#define PROFINJ_RUNTIME_INTERPRETERS_H

/* At the start of the first image. It also watches for a runtime that is loaded later. */
void interpreters_start(void);

/* In the library's constructor. */
void interpreters_before_main(void);

#endif
