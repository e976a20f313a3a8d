#include "analyzer/symbols/jit_label.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/symbols/demangle.h"

/* Cuts a number, and the `separator` before it, off the end of `text`. Returns 0 if none is there.
 */
static uint32_t cut_number(char *text, char separator)
{
    char *mark = strrchr(text, separator);
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")])
        return 0;
    *mark = '\0';
    return strtoul(mark + 1, NULL, 10);
}

static const char *find_script(const char *text)
{
    static const char *const starts[] = {" /", " file://", " node:", NULL};
    for (const char *space = text; (space = strchr(space, ' ')); space++) {
        if (starts_with_any(space, starts))
            return space;
    }
    return strrchr(text, ' ');
}

const char *v8_label_tier(const char *label)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
    return starts_with_any(label, kinds) ? strchr(label, ':') + 1 : NULL;
}

const char *v8_label_function(const char *label)
{
    const char *tier = v8_label_tier(label);
    return tier + strspn(tier, "~^+*'");
}

/* "name /path/script.js:LINE:COLUMN" */
static struct jit_label parse_v8(const char *text)
{
    const char *space = find_script(text);
    size_t length = space ? (size_t)(space - text) : strlen(text);
    struct jit_label label = {.name = length ? xstrndup(text, length) : xstrdup("(anonymous)")};
    if (space && space[1]) {
        label.file = xstrdup(space + 1 + (starts_with(space, " file://") ? strlen("file://") : 0));
        uint32_t last = cut_number(label.file, ':'), before = cut_number(label.file, ':');
        label.line = before ? before : last;
    }
    return label;
}

/* "py::name:/path/module.py" */
static struct jit_label parse_python(const char *text)
{
    const char *colon = strchr(text + strlen("py::"), ':');
    if (!colon)
        return (struct jit_label){.name = xstrdup(text)};
    return (struct jit_label){.name = xstrndup(text, colon - text), .file = xstrdup(colon + 1)};
}

bool jit_label_is_julia(const char *label)
{
    static const char *const prefixes[] = {"julia_", "japi1_", "japi3_", NULL};
    return starts_with_any(label, prefixes) && label[strlen("julia_")];
}

struct jit_label jit_label_parse(const char *label)
{
    if (v8_label_tier(label))
        return parse_v8(v8_label_function(label));
    if (starts_with(label, "py::"))
        return parse_python(label);
    if (is_mangled(label))
        return (struct jit_label){.name = demangle(label)};
    bool is_julia = jit_label_is_julia(label);
    char *name = xstrdup(!label[0] ? "(anonymous)" : label + (is_julia ? strlen("julia_") : 0));
    /* Julia numbers each compilation, and those of the wrappers through which it calls. */
    if (is_julia || starts_with(label, "jfptr_"))
        cut_number(name + 1, '_');
    return (struct jit_label){.name = name};
}

void jit_label_deinit(struct jit_label *label)
{
    free(label->name);
    free(label->file);
}
