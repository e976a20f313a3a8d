#include "analyzer/symbols/openmp.h"

#include <string.h>

bool openmp_is_region(const char *symbol, size_t *owner_length)
{
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry.", NULL};
    const char *dot = strchr(symbol, '.');
    for (const char *const *mark = marks; dot && *mark; mark++) {
        const char *found = strstr(dot, *mark);
        if (found) {
            *owner_length = found - symbol;
            return true;
        }
    }
    return false;
}

size_t openmp_owner_length(const char *name)
{
    const char *suffix = strstr(name, OPENMP_SUFFIX);
    return suffix ? (size_t)(suffix - name) : strlen(name);
}
