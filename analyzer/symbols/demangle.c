#include "analyzer/symbols/demangle.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/symbols/openmp.h"

#define FORTRAN_SEPARATOR "_MOD_"

static bool is_d(const char *symbol)
{
    return starts_with(symbol, "_D") &&
           ((symbol[2] >= '1' && symbol[2] <= '9') || strcmp(symbol, "_Dmain") == 0);
}

/* gfortran writes "__module_MOD_procedure". Returns the separator, or NULL. */
static const char *find_fortran_separator(const char *symbol)
{
    return starts_with(symbol, "__") ? strstr(symbol + 2, FORTRAN_SEPARATOR) : NULL;
}

bool is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R") || is_d(symbol) ||
           find_fortran_separator(symbol);
}

bool is_legacy_rust(const char *symbol)
{
    const size_t digits = 16, tail = strlen("17h") + digits + strlen("E");
    size_t length = starts_with(symbol, "_ZN") ? symbol_stem_length(symbol) : 0;
    return length > tail && starts_with(symbol + length - tail, "17h") &&
           strspn(symbol + length - 1 - digits, "0123456789abcdef") == digits;
}

static bool is_piece_suffix(const char *suffix)
{
    static const char *const words[] = {"cold",     "part",        "isra",    "constprop",
                                        "lto_priv", "localalias",  "llvm",    "__uniq",
                                        "__part",   "specialized", "argelim", NULL};
    for (const char *const *word = words; *word; word++) {
        size_t length = strlen(*word);
        if (starts_with(suffix, *word) && (suffix[length] == '.' || suffix[length] == '\0'))
            return true;
    }
    return false;
}

size_t symbol_stem_length(const char *symbol)
{
    size_t length = strcspn(symbol, ".@");
    /* Rust writes "::" as two dots. */
    while (symbol[length] == '.' &&
           (length == 0 || symbol[length - 1] == '.' || !is_piece_suffix(symbol + length + 1)))
        length += 1 + strcspn(symbol + length + 1, ".@");
    return length;
}

char *demangle(const char *symbol)
{
    AUTO_FREE char *stem = xstrndup(symbol, symbol_stem_length(symbol));
    size_t owner_length;
    if (openmp_is_region(stem, &owner_length) && owner_length > 0) {
        stem[owner_length] = '\0';
        AUTO_FREE char *owner = demangle(stem);
        return xasprintf("%s" OPENMP_SUFFIX, owner);
    }
    if (!is_mangled(stem))
        return xstrdup(stem);
    const char *separator = find_fortran_separator(stem);
    if (separator)
        return xasprintf("%.*s::%s", (int)(separator - stem - 2), stem + 2,
                         separator + strlen(FORTRAN_SEPARATOR));
    /* Rust's older names are valid C++ names too. */
    char *name = is_d(stem) ? dlang_demangle(stem, DMGL_DLANG) : rust_demangle(stem, 0);
    if (!name)
        name = cplus_demangle_v3(stem, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    return name ? name : xstrdup(stem);
}

/* The D demangler calls this. libiberty's own would bring a second xmalloc into the link. */
void *xrealloc(void *block, size_t size)
{
    void *moved = realloc(block, size ? size : 1);
    if (!moved)
        alloc_fail();
    return moved;
}
