/* Lists of files, and small jobs on whole files. Returned strings are the caller's to free. */
#ifndef PROFINJ_BASE_FILES_H
#define PROFINJ_BASE_FILES_H

#include <stdbool.h>
#include <sys/stat.h>

#include "analyzer/base/cursor.h"
#include "analyzer/base/path.h"

char *hex_string(const uint8_t *data, size_t size);

/* Starts as all zero. */
struct path_list {
    char **paths;
    size_t count;
    size_t capacity;
};

/* Appends a path, unless it is there already. */
__attribute__((format(printf, 2, 3))) void path_list_add(struct path_list *list, const char *format,
                                                         ...);
/* Appends all that a directory holds, except what is hidden. */
void path_list_add_entries(struct path_list *list, const char *directory);
/* Takes over a path from malloc and appends it, without checking for a duplicate. */
void path_list_push(struct path_list *list, char *path);
/* The sizes of the files, added up. */
uint64_t path_list_file_size(const struct path_list *list);
void path_list_deinit(struct path_list *list);

#define AUTO_PATHS __attribute__((cleanup(path_list_deinit)))

void close_keeping_errno(const int *fd);

#define AUTO_CLOSE __attribute__((cleanup(close_keeping_errno)))

bool file_is_regular(const char *path);
uint64_t file_mtime_ns(const struct stat *status);

/* Maps a private copy of a regular file. Returns false with errno set; an empty file is fine. */
bool file_map(const char *path, struct cursor *contents, struct stat *status);
/*
 * Maps the file that file_map gave `status` for a second time, over the caller's memory at
 * `address`. Returns false if the path now leads to another file, or to none.
 */
bool file_map_again(const char *path, const struct stat *status, void *address);
void file_unmap(struct cursor *contents);

#define AUTO_UNMAP __attribute__((cleanup(file_unmap)))

/*
 * Copies a regular file with its time, for its owner alone, and makes the directories above it.
 * The copy appears whole or not at all. Returns false with errno set.
 */
bool file_copy(const char *from, const char *to);

#endif
