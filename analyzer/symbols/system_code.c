#include "analyzer/symbols/system_code.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++) {
        if (strstr(text, *parts))
            return true;
    }
    return false;
}

bool is_distribution_path(const char *path)
{
    static const char *const roots[] = {
        "/lib/",       "/lib64/",   "/bin/",      "/sbin/",        "/usr/lib/",
        "/usr/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/", "/nix/store/",
        "/gnu/store/", "/snap/",    NULL};
    return starts_with_any(path, roots);
}

static bool is_in_conda(const char *path, const char *folder)
{
    const char *end = strstr(path, folder);
    AUTO_FREE char *marker = end ? xasprintf("%.*s/conda-meta", (int)(end - path), path) : NULL;
    return marker && access(marker, F_OK) == 0;
}

const struct language_runtime *language_runtime_of(const char *path)
{
    static const struct language_runtime runtimes[] = {
        {"*/?(platform-)python?([23]*([0-9.])*([dmt]))", "Python", true},
        {"*/libpython[23]*([0-9.dmt]).so*([0-9.])", "Python", true},
        {"*/bin/perl*([0-9.])", "Perl", false},
        {"*/libperl.so*", "Perl", false},
        {"*/bin/exec/R", "R", false},
        {"*/libR.so", "R", false},
        {"*/bin/ruby*([0-9.])", "Ruby", false},
        {"*/libruby*([-0-9.]).so*", "Ruby", false},
        {"*bin/php?(-fpm|-cgi)*([0-9.])", "PHP", false},
        {"*/bin/lua*([0-9.])", "Lua", false},
        {"*/liboctinterp.so*", "Octave", false},
        {"*/bin/@(node|nodejs|java|julia|dotnet|sbcl)", NULL, false},
        {"*/libnode.so*", NULL, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++) {
        if (fnmatch(runtimes[i].pattern, path, FNM_EXTMATCH) == 0)
            return &runtimes[i];
    }
    return NULL;
}

bool is_system_library(const char *path)
{
    static const char *const runtimes[] = {
        "ld-linux",      "libc.so", "libm.so",   "libstdc++.so", "libc++.so", "libc++abi.so",
        "libgcc_s.so",   "libgomp", "libomp.so", "libgfortran",  "libstd-",   "libjvm.so",
        "libprofinj.so", NULL};
    static const char *const packages[] = {"/site-packages/",
                                           "/dist-packages/",
                                           "/lib-dynload/",
                                           "/lib/julia/",
                                           "/.julia/artifacts/",
                                           "/.rustup/",
                                           "/opt/intel/",
                                           "/opt/rh/",
                                           "/opt/spack/",
                                           "/usr/local/cuda",
                                           NULL};
    return is_distribution_path(path) || starts_with_any(path_base(path), runtimes) ||
           contains_any(path, packages) || is_in_conda(path, "/lib/");
}

bool is_installed_file(const char *path)
{
    return is_system_library(path) || language_runtime_of(path) || is_in_conda(path, "/bin/") ||
           is_in_conda(path, "/libexec/");
}

bool is_julia_library(const char *path)
{
    static const char *const parts[] = {"/share/julia/", "/.julia/packages/", NULL};
    /* Only the files of Base have relative names. */
    return fnmatch("*.jl", path, 0) == 0 && (path[0] != '/' || contains_any(path, parts));
}

bool is_system_source(const char *path)
{
    static const char *const roots[] = {"/usr/include/", "/usr/local/include/", "/rustc/",
                                        "/rust/deps/",   "/cargo/registry/",    NULL};
    static const char *const parts[] = {"/include/c++/",
                                        "/lib/gcc/",
                                        "/lib/clang/",
                                        "/sysroot/usr/include/",
                                        "/libstdc++-v3/",
                                        "/.cargo/registry/",
                                        "/lib/rustlib/",
                                        "/sysdeps/",
                                        "/libgcc/",
                                        "/library/std/src/",
                                        "/library/core/src/",
                                        "/library/alloc/src/",
                                        NULL};
    return starts_with_any(path, roots) || is_distribution_path(path) ||
           contains_any(path, parts) || is_julia_library(path);
}

bool is_runtime_function(const char *name)
{
    static const char *const prefixes[] = {
        "std::",           "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "_Unwind_", "operator new",
        "operator delete", "core::",      "alloc::",      "<std::", "<core::",  "<alloc::",
        "__rust_",         "__rdl_",      "_gfortran_",   NULL};
    return starts_with_any(name, prefixes) || strcmp(name, "_start") == 0;
}
