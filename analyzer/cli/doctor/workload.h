/* What `profinj doctor` knows of its workload, and expects to find in the profile. */
#ifndef PROFINJ_CLI_DOCTOR_WORKLOAD_H
#define PROFINJ_CLI_DOCTOR_WORKLOAD_H

#define WORKLOAD_HOT_LINE 1000  /* in spin(), which is inlined into compare() */
#define WORKLOAD_CALL_LINE 2000 /* where main() calls qsort() */

#endif
