#include "analyzer/dump/paths.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

static const char default_path[] = "profinj.data";
static const char remedy[] = "; record a run with `profinj record -- PROGRAM`";

enum {
    MAX_SKIP_WARNINGS = 3
};

/* The dumps that lie directly in one directory. */
struct listing {
    struct dump_files files;
    char *errors[MAX_SKIP_WARNINGS]; /* of the first that are unusable */
    size_t error_count;
    uint64_t newest_ns;
};

static void listing_deinit(struct listing *listing)
{
    dump_files_deinit(&listing->files);
    for (size_t i = 0; i < MAX_SKIP_WARNINGS; i++)
        free(listing->errors[i]);
    *listing = (struct listing){0};
}

static bool listing_is_empty(const struct listing *listing)
{
    return listing->files.count == 0 && listing->error_count == 0 && listing->files.exit_count == 0;
}

bool dump_file_is_gone(const char *path)
{
    return lstat(path, &(struct stat){0}) != 0 && errno == ENOENT;
}

static uint64_t realtime_ns(const struct dump_header *header, uint64_t timestamp)
{
    __uint128_t ns = (__uint128_t)timestamp * header->ns_per_unit >> 32;
    return timestamp ? header->start_realtime_ns + (uint64_t)ns : 0;
}

static void add_ring_times(struct dump_file *file, const struct dump_header *header)
{
    struct dump_ring_header ring = dump_read_ring_header(file->path, header);
    file->horizon_realtime_ns = realtime_ns(header, ring.horizon);
    if (ring.expired_realtime_ns > file->horizon_realtime_ns)
        file->horizon_realtime_ns = ring.expired_realtime_ns;
    file->newest_realtime_ns = realtime_ns(header, ring.newest);
    file->ended_realtime_ns = ring.ended_realtime_ns;
}

static void listing_add(struct listing *listing, const char *path, const struct stat *file)
{
    struct dump_header header;
    char *error;
    /* An unusable dump still gives its run a time, so that an older run is not read instead. */
    uint64_t start_ns = (uint64_t)file->st_mtim.tv_sec * 1000000000 + file->st_mtim.tv_nsec;
    if (dump_read_header(path, &header, &error)) {
        start_ns = header.start_realtime_ns;
        uint64_t size =
            header.size < (uint64_t)file->st_size ? header.size : (uint64_t)file->st_size;
        struct dump_files *files = &listing->files;
        *ARRAY_PUSH(files->items, files->count, files->capacity) =
            (struct dump_file){xstrdup(path),
                               start_ns,
                               size,
                               file->st_dev,
                               file->st_ino,
                               .modes = header.modes,
                               .pid = header.pid,
                               .has_ended = header.end != DUMP_END_NONE};
        add_ring_times(&files->items[files->count - 1], &header);
    } else if (dump_file_is_gone(path)) {
        free(error);
        return;
    } else if (listing->error_count++ < MAX_SKIP_WARNINGS) {
        listing->errors[listing->error_count - 1] = error;
    } else {
        free(error);
    }
    if (start_ns > listing->newest_ns)
        listing->newest_ns = start_ns;
}

static void add_exit_note(struct dump_files *files, const struct exit_note *note)
{
    for (size_t i = 0; i < files->exit_count; i++) {
        if (files->exits[i].pid == note->pid &&
            files->exits[i].start_realtime_ns == note->start_realtime_ns)
            return;
    }
    *ARRAY_PUSH(files->exits, files->exit_count, files->exit_capacity) = *note;
}

/* A note gives its run a time even if it has no dump, so that an older run is not read instead. */
static void listing_add_exit_note(struct listing *listing, const char *path)
{
    struct exit_note note;
    if (!exit_note_read(path, &note))
        return;
    add_exit_note(&listing->files, &note);
    if (note.start_realtime_ns > listing->newest_ns)
        listing->newest_ns = note.start_realtime_ns;
}

static bool has_suffix(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return name[0] != '.' && length > strlen(suffix) &&
           strcmp(name + length - strlen(suffix), suffix) == 0;
}

static char *path_join(const char *directory, const char *name)
{
    return xasprintf("%s%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/", name);
}

static void list_run(const char *path, struct listing *listing)
{
    DIR *directory = opendir(path);
    if (!directory) {
        listing->errors[listing->error_count++] = xasprintf("%s: %s", path, strerror(errno));
        return;
    }
    for (struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *child = path_join(path, entry->d_name);
        listing->files.is_full |= strcmp(entry->d_name, DUMP_FULL_MARK) == 0;
        if (has_suffix(entry->d_name, EXIT_NOTE_SUFFIX))
            listing_add_exit_note(listing, child);
        if (!has_suffix(entry->d_name, DUMP_SUFFIX))
            continue;
        struct stat file = {0};
        if (stat(child, &file) != 0 || !S_ISDIR(file.st_mode))
            listing_add(listing, child, &file);
    }
    closedir(directory);
}

/* Compares the dumps' start times, since copying or packing changes a directory's mtime. */
static void list_newest_run(const char *path, struct listing *newest)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *child = path_join(path, entry->d_name);
        struct stat file;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            stat(child, &file) != 0 || !S_ISDIR(file.st_mode))
            continue;
        struct listing run = {0};
        list_run(child, &run);
        if (!listing_is_empty(&run) &&
            (listing_is_empty(newest) || run.newest_ns > newest->newest_ns)) {
            listing_deinit(newest);
            *newest = run;
        } else {
            listing_deinit(&run);
        }
    }
    closedir(directory);
}

/* PROFINJ_OUT, if it exists and is not the default directory. */
static char *nondefault_out_directory(void)
{
    const char *given = getenv("PROFINJ_OUT");
    AUTO_FREE char *out = given ? path_expand_home(given) : NULL;
    struct stat chosen, usual;
    if (!out || stat(out, &chosen) != 0)
        return NULL;
    bool is_usual = stat(default_path, &usual) == 0 && usual.st_dev == chosen.st_dev &&
                    usual.st_ino == chosen.st_ino;
    return is_usual ? NULL : xstrdup(out);
}

static char *missing_path_error(const char *path, int error)
{
    AUTO_FREE char *other = path == default_path ? nondefault_out_directory() : NULL;
    if (other)
        return xasprintf("%s: %s; did you mean '%s'?", path, strerror(error), other);
    AUTO_FREE char *run = path_join(default_path, path);
    if (*path && *path != '/' && access(run, F_OK) == 0)
        return xasprintf("%s: %s; did you mean '%s'?", path, strerror(error), run);
    return xasprintf("%s: %s%s", path, strerror(error), path == default_path ? remedy : "");
}

static char *nothing_recorded_error(const char *path, const struct exit_note *note)
{
    return xasprintf("%s: nothing was recorded of the last command, %s: %s", path, note->program,
                     *note->problem ? note->problem
                                    : "the library did not start in it, or could not create a "
                                      "dump; `profinj doctor` checks this machine");
}

/* Returns an error message if the path leads to no usable dump, else NULL. */
static char *list_path(const char *path, struct listing *listing)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return missing_path_error(path, errno);
    if (!S_ISDIR(file.st_mode)) {
        listing_add(listing, path, &file);
        listing->files.has_single_dump = true;
    } else {
        list_run(path, listing);
        if (listing_is_empty(listing))
            list_newest_run(path, listing);
    }
    if (listing_is_empty(listing))
        return xasprintf("%s: no dump (*" DUMP_SUFFIX ") in this directory or one below it%s", path,
                         remedy);
    if (!listing->files.count && !listing->error_count)
        return nothing_recorded_error(path, listing->files.exits);
    return listing->files.count ? NULL : xstrdup(listing->errors[0]);
}

static void listing_move_to(const char *path, struct listing *listing, struct warnings *warnings,
                            struct dump_files *files)
{
    for (size_t i = 0; i < listing->error_count && i < MAX_SKIP_WARNINGS; i++)
        warnings_add(warnings, "unreadable-dump", "left out %s", listing->errors[i]);
    if (listing->error_count > MAX_SKIP_WARNINGS)
        warnings_add(warnings, "unreadable-dump", "left out %zu more unusable dumps in %s",
                     listing->error_count - MAX_SKIP_WARNINGS, path);
    for (size_t i = 0; i < listing->files.count; i++)
        *ARRAY_PUSH(files->items, files->count, files->capacity) = listing->files.items[i];
    listing->files.count = 0;
    for (size_t i = 0; i < listing->files.exit_count; i++)
        add_exit_note(files, &listing->files.exits[i]);
    files->has_single_dump |= listing->files.has_single_dump;
    files->is_full |= listing->files.is_full;
}

static int file_compare(const void *left, const void *right)
{
    const struct dump_file *a = left, *b = right;
    if (a->start_realtime_ns != b->start_realtime_ns)
        return COMPARE(a->start_realtime_ns, b->start_realtime_ns);
    return strverscmp(a->path, b->path);
}

static void drop_duplicates(struct dump_files *files)
{
    struct id_map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct dump_file file = files->items[i];
        if (id_map_find(&seen, file.inode, file.device)) {
            free(file.path);
            continue;
        }
        id_map_put(&seen, file.inode, file.device, 1);
        files->items[kept++] = file;
    }
    files->count = kept;
    id_map_deinit(&seen);
}

bool dump_files_find(const char *const *paths, size_t count, struct warnings *warnings,
                     struct dump_files *files, char **error)
{
    *files = (struct dump_files){0};
    for (size_t i = 0; i < (count ? count : 1); i++) {
        const char *path = count ? paths[i] : default_path;
        struct listing listing = {0};
        *error = list_path(path, &listing);
        if (!*error)
            listing_move_to(path, &listing, warnings, files);
        listing_deinit(&listing);
        if (*error) {
            dump_files_deinit(files);
            return false;
        }
    }
    AUTO_FREE char *other = count ? NULL : nondefault_out_directory();
    if (other)
        warnings_add(warnings, "other-directory",
                     "this run is from %s; to read those of PROFINJ_OUT, give the path '%s'",
                     default_path, other);
    if (files->count)
        qsort(files->items, files->count, sizeof(*files->items), file_compare);
    drop_duplicates(files);
    return true;
}

void dump_files_deinit(struct dump_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    free(files->exits);
    *files = (struct dump_files){0};
}
