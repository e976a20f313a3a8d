/* The path that a dump records for a module. The recorder derives the same one. */
#ifndef PROFINJ_COMMON_MODULE_PATH_H
#define PROFINJ_COMMON_MODULE_PATH_H

#include <stdbool.h>
#include <string.h>

/* Whether a path means the same to other processes. If not, the kernel's name is recorded. */
static inline bool module_path_is_lasting(const char *path)
{
    return path[0] == '/' && strncmp(path, "/proc/", strlen("/proc/")) != 0 &&
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) != 0;
}

/* Removes the kernel's mark of an unlinked file, and returns whether it was there. */
static inline bool module_path_strip_deleted(char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    if (length < strlen(mark) || strcmp(path + length - strlen(mark), mark) != 0)
        return false;
    path[length - strlen(mark)] = '\0';
    return true;
}

#endif
