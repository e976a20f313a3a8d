/* The line with which a run's first process ends on a terminal. Needs 12 KB of stack. */
#ifndef PROFINJ_CORE_FAREWELL_H
#define PROFINJ_CORE_FAREWELL_H

void farewell_say(void);

#endif
