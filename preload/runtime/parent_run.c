#include "preload/runtime/parent_run.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "preload/dump/process.h"
#include "preload/sys/env.h"
#include "preload/sys/text.h"

#define MARK " :"
#define ENTRY "LD_PRELOAD="

static bool is_marked(const char *list)
{
    size_t length = list ? strlen(list) : 0;
    return length > strlen(MARK) && strcmp(list + length - strlen(MARK), MARK) == 0;
}

void parent_run_leave_mark(char **original)
{
    const char *list = env_get("LD_PRELOAD");
    if (!list || is_marked(list) || !original || original == environ || strlen(list) >= PATH_MAX)
        return;
    char marked[PATH_MAX + sizeof(ENTRY MARK)];
    text_format(marked, sizeof(marked), ENTRY "%s" MARK, list);
    for (char **entry = original; *entry; entry++) {
        char *copy = strncmp(*entry, ENTRY, strlen(ENTRY)) == 0 ? env_copy(marked) : NULL;
        if (copy)
            *entry = copy;
    }
}

/* Returns the path in the first line of a maps file that names a dump, or NULL. */
static char *find_dump(long maps, char *buffer, size_t size)
{
    size_t kept = 0;
    for (long length; (length = SYSCALL(SYS_read, maps, buffer + kept, size - 1 - kept)) > 0;) {
        buffer[kept + length] = '\0';
        char *suffix = strstr(buffer, DUMP_SUFFIX "\n");
        if (suffix)
            *suffix = '\0';
        char *line = strrchr(buffer, '\n');
        line = line ? line + 1 : buffer;
        if (suffix)
            return strchr(line, '/');
        kept = strlen(line);
        memmove(buffer, line, kept);
    }
    return NULL;
}

bool parent_run_join(void)
{
    if (!is_marked(env_get("LD_PRELOAD")))
        return false;
    char buffer[2 * PATH_MAX];
    text_format(buffer, sizeof(buffer), "/proc/%lu/maps", (unsigned long)SYSCALL(SYS_getppid));
    long maps = SYSCALL(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return false;
    char *path = find_dump(maps, buffer, sizeof(buffer));
    SYSCALL(SYS_close, maps);
    if (!path)
        return false;

    *strrchr(path, '/') = '\0';
    char *out = env_copy(path);
    char *slash = out ? strrchr(out, '/') : NULL;
    if (!slash || slash == out)
        return false;
    *slash = '\0';
    process.settings.out = out;
    process.settings.run = slash + 1;
    return true;
}
