/* unpacker delete|memfd|overwrite PLUGIN...: runs a temporary copy of each plugin. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        char path[64] = "./unpacked.so";
        int is_memfd = strcmp(argv[1], "memfd") == 0;
        int copy =
            is_memfd ? memfd_create("plugin", 0) : open(path, O_CREAT | O_TRUNC | O_WRONLY, 0700);
        if (sendfile(copy, open(argv[i], O_RDONLY), NULL, 1 << 24) <= 0)
            return 1;
        if (is_memfd)
            snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
        void *plugin = dlopen(path, RTLD_NOW);
        if (!plugin)
            return 1;
        close(copy);
        if (strcmp(argv[1], "delete") == 0)
            unlink(path);
        ((int (*)(void))dlsym(plugin, "plugin_run"))();
        dlclose(plugin);
    }
    return 0;
}
