/* The checks of `profinj doctor`. Each gives a result and advice for a part of the examination. */
#ifndef PROFINJ_CLI_DOCTOR_CHECK_TEXT_H
#define PROFINJ_CLI_DOCTOR_CHECK_TEXT_H

#include "analyzer/cli/doctor/examine.h"

struct check_result {
    bool ok;
    char *text; /* free it */
};

struct check {
    const char *name;
    bool is_essential; /* if it fails, the command fails */
    bool needs_profile;
    struct check_result (*run)(const struct examination *examination);
};

/* Ended by one with no name. */
extern const struct check checks[];

struct check_result check_run(const struct check *check, const struct examination *examination);

#endif
