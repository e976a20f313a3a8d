#include "analyzer/symbols/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "analyzer/arch/arch.h"
#include "analyzer/base/alloc.h"

enum {
    /* Both are the kernel's limits. */
    MAX_INTERPRETERS = 4,
    MAX_SCRIPT_LINE = 256,
};

/* What an ELF file says of how it is loaded. */
struct linkage {
    bool is_foreign;
    bool has_loader;
    bool is_loader;
    bool uses_musl;
    bool uses_asan;
};

bool is_asan_runtime(const char *library)
{
    return strstr(library, "libasan.so") || strstr(library, "libclang_rt.asan");
}

/* The first file of that name that access(2) grants `mode` for, or NULL. */
static char *find_in_path(const char *name, int mode)
{
    if (strchr(name, '/'))
        return xstrdup(name);
    const char *variable = getenv("PATH");
    AUTO_FREE char *directories = xstrdup(variable ? variable : "/bin:/usr/bin");
    char *rest = directories;
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        char *path = xasprintf("%s/%s", *directory ? directory : ".", name);
        struct stat status;
        if (access(path, mode) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
    }
    return NULL;
}

static void read_dynamic_section(Elf *elf, Elf_Scn *section, size_t names, struct linkage *linkage)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        bool is_name = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME;
        const char *name = is_name ? elf_strptr(elf, names, entry.d_un.d_val) : NULL;
        if (name && entry.d_tag == DT_NEEDED)
            linkage->uses_asan |= is_asan_runtime(name);
        else if (name)
            linkage->is_loader = strstr(name, "ld-linux") != NULL;
    }
}

static bool read_linkage(Elf *elf, struct linkage *linkage)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return false;
    linkage->is_foreign =
        header.e_machine != arch_native()->elf_machine || header.e_ident[EI_CLASS] != ELFCLASS64;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP)
            continue;
        Elf_Data *name =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        linkage->has_loader = true;
        linkage->uses_musl = name && memmem(name->d_buf, name->d_size, "musl", strlen("musl"));
    }
    GElf_Shdr facts;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &facts) && facts.sh_type == SHT_DYNAMIC)
            read_dynamic_section(elf, section, facts.sh_link, linkage);
    }
    return true;
}

static struct preload_problem check_linkage(const char *path, const struct linkage *linkage)
{
    if (linkage->is_foreign)
        return (struct preload_problem){
            xasprintf("%s is not a 64-bit %s program, so it runs unprofiled; "
                      "build it for %s to profile it",
                      path, arch_native()->family_name, arch_native()->display_name),
            .forbids_preload = linkage->has_loader};
    if (!linkage->has_loader && !linkage->is_loader)
        return (struct preload_problem){
            .explanation = xasprintf(
                "%s is statically linked, so no library can be preloaded into it and only its "
                "children are profiled; link it without -static (Go: -ldflags=-linkmode=external)",
                path)};
    if (linkage->uses_musl)
        return (struct preload_problem){
            xasprintf("%s uses musl, which cannot load libprofinj.so, so it "
                      "runs unprofiled; build it against glibc",
                      path),
            .forbids_preload = true};
    if (linkage->uses_asan)
        return (struct preload_problem){
            xasprintf("%s was built with AddressSanitizer, which refuses to start after a "
                      "preloaded library, so it runs unprofiled; build it without "
                      "-fsanitize=address, whose checks would also distort the profile",
                      path),
            .forbids_preload = true};
    return (struct preload_problem){0};
}

/* How the program gains privileges, for which the loader ignores LD_PRELOAD; or NULL. */
static const char *privilege_of(const char *path, const struct stat *status)
{
    struct statvfs mount;
    if (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID)
        return NULL;
    bool may_change_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (may_change_ids && status->st_mode & S_ISUID && status->st_uid != getuid())
        return "is setuid";
    if (may_change_ids && status->st_mode & S_ISGID && status->st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

/* Returns NULL unless the file starts with "#!". */
static char *read_interpreter(int fd)
{
    char line[MAX_SCRIPT_LINE] = "";
    if (pread(fd, line, sizeof(line) - 1, 0) < 2 || strncmp(line, "#!", 2) != 0)
        return NULL;
    const char *start = line + 2 + strspn(line + 2, " \t");
    return xstrndup(start, strcspn(start, " \t\n"));
}

static struct preload_problem check_file(const char *path, int interpreters_left)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return (struct preload_problem){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *interpreter = NULL;
    struct linkage linkage = {0};
    bool is_elf = false;
    if (fd >= 0) {
        interpreter = read_interpreter(fd);
        Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
        is_elf = read_linkage(elf, &linkage);
        elf_end(elf);
        close(fd);
    }
    if (interpreter && interpreters_left > 0)
        return check_file(interpreter, interpreters_left - 1);
    const char *privilege = privilege_of(path, &status);
    if (privilege)
        return (struct preload_problem){
            .explanation = xasprintf("%s %s, so the loader ignores LD_PRELOAD and it runs "
                                     "unprofiled; profile a plain copy of it, or run profinj as "
                                     "the user that it becomes",
                                     path, privilege)};
    return is_elf ? check_linkage(path, &linkage) : (struct preload_problem){0};
}

struct preload_problem program_check(const char *name)
{
    elf_version(EV_CURRENT);
    AUTO_FREE char *path = find_in_path(name, X_OK);
    return path ? check_file(path, MAX_INTERPRETERS) : (struct preload_problem){0};
}

bool program_can_run(const char *name)
{
    AUTO_FREE char *path = find_in_path(name, X_OK);
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool program_is_missing(const char *name)
{
    AUTO_FREE char *path = find_in_path(name, F_OK);
    return !path;
}
