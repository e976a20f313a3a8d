/* Temporary files for `profinj doctor`. */
#ifndef PROFINJ_CLI_DOCTOR_SCRATCH_H
#define PROFINJ_CLI_DOCTOR_SCRATCH_H

/*
 * Tries in a directory what the library does with a dump, and leaves no file. Returns 0 or an errno
 * value: ENODEV if the file system has no shared mappings.
 */
int scratch_try_dump(const char *directory);

/* A new private directory that can hold programs and dumps, or NULL. Free the path. */
char *scratch_create(void);

/* Removes it with all that it holds. */
void scratch_remove(const char *directory);

#endif
