#include "analyzer/symbols/demangle.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

bool is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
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
    if (!is_mangled(stem))
        return xstrdup(stem);
    /* Rust's older names are valid C++ names too. */
    char *name = rust_demangle(stem, 0);
    if (!name)
        name = cplus_demangle_v3(stem, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    return name ? name : xstrdup(stem);
}
