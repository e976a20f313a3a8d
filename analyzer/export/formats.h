/* The export formats. */
#ifndef PROFINJ_EXPORT_FORMATS_H
#define PROFINJ_EXPORT_FORMATS_H

#include <stdio.h>

#include "analyzer/profile/profile.h"

void folded_write(struct profile *profile, FILE *out);

#endif
