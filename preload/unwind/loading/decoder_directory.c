#include "preload/unwind/loading/decoder_directory.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "preload/core/syscall_x86_64.h"
#include "preload/core/text.h"

enum {
    MAX_LINKS = 40
};

static const char *own_path(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map->l_ld == _DYNAMIC)
            return map->l_name;
    return "";
}

static void replace_file_name(char path[PATH_MAX], const char *name)
{
    const char *slash = strrchr(path, '/');
    size_t kept = slash && name[0] != '/' ? slash + 1 - path : 0;
    text_format(path + kept, PATH_MAX - kept, "%s", name);
}

void decoder_directory_find(char path[PATH_MAX])
{
    text_format(path, PATH_MAX, "%s", own_path());
    for (int links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        long length = SYSCALL(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        replace_file_name(path, target);
    }
    replace_file_name(path, "profinj-decoders");
}
