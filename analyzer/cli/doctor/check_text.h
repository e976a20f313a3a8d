/* The checks of `profinj doctor`: a verdict on each part of an examination, with its remedy. */
#ifndef PROFINJ_CLI_DOCTOR_CHECK_TEXT_H
#define PROFINJ_CLI_DOCTOR_CHECK_TEXT_H

#include "analyzer/cli/doctor/examine.h"

struct verdict {
    bool ok;
    char *text; /* free it */
};

struct check {
    const char *name;
    bool is_essential; /* its failure is the command's */
    bool needs_profile;
    struct verdict (*judge)(const struct examination *examination);
};

/* Ended by one with no name. */
extern const struct check checks[];

struct verdict check_verdict(const struct check *check, const struct examination *examination);

#endif
