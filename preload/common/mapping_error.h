/* Why a dump could not be mapped. The analyzer uses this too. */
#ifndef PROFINJ_COMMON_MAPPING_ERROR_H
#define PROFINJ_COMMON_MAPPING_ERROR_H

#include <errno.h>

/*
 * Takes the error of a shared, writable mmap of a regular file. Returns ENODEV for each way in
 * which file systems say that they have no such mappings, and any other error as it is.
 */
static inline int dump_mapping_error(int error)
{
    return error == EINVAL || error == ENOSYS || error == EOPNOTSUPP ? ENODEV : error;
}

#endif
