/* Shorter forms of a demangled C++ or Rust name. */
#ifndef PROFINJ_SYMBOLS_ABRIDGE_H
#define PROFINJ_SYMBOLS_ABRIDGE_H

#include <stdbool.h>

struct abridgement {
    /* Levels of template arguments kept. Deeper ones become "<…>"; with 0, all of them go. */
    unsigned template_depth;
    bool has_parameters; /* and what follows them, as "const" */
};

/* The caller frees it. */
char *abridge(const char *name, struct abridgement form);

#endif
