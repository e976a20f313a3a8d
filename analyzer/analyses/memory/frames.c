#include "analyzer/analyses/memory/frames.h"

#include "analyzer/base/path.h"
#include "analyzer/base/patterns.h"

static const char HELD_BY_GLIBC[] = "[held by glibc]";
static const char HELD_BY_LIBSTDCXX[] = "[held by libstdc++]";

/*
 * The library keeps what these functions allocate. Functions that return memory to their caller,
 * such as strdup and fopen, are not listed: it is better to show a leak than to hide it.
 */
static const char *const glibc_holders[] = {
    "*_doallocate",  "*_IO_*doallocbuf", "*setlocale",       "_nl_*",
    "*gettext",      "*textdomain*",     "*tzset*",          "*localtime*",
    "*gmtime*",      "*mktime",          "*ctime*",          "*strftime*",
    "*getpw[nue]*",  "*getgr[nge]*",     "*nss_*",           "*gethostby*",
    "*resolv_conf*", "*resolv_context*", "*_gconv_load*",    "*_gconv_find*",
    "*atexit*",      "*on_exit",         "*register_atfork", "*setspecific",
    "*setenv",       "*putenv",          "*add_to_environ",  "*check_pf",
    "*dlerror*",     "*strerror*",       "*strsignal",       NULL,
};

static const char *const libstdcxx_holders[] = {
    "std::ios_base::Init::*",
    "std::ios_base::sync_with_stdio*",
    "std::locale::_S_initialize*",
    "__cxa_thread_atexit*",
    NULL,
};

/* glibc's allocator is recognized by name, since it shares its module with the rest of libc. */
static const char *const allocating_functions[] = {
    "*malloc",   "*calloc",       "*realloc", "*reallocarray",
    "*memalign", "aligned_alloc", "*valloc",  NULL,
};

static const char *const freeing_functions[] = {
    "*free", "*free_*sized", "*dallocx", "*tc_delete*", "operator delete*", NULL,
};

static const struct dump_module *module_of(const struct dump *dump, enum dump_stack node)
{
    return dump_module_at(dump, dump->nodes[node].address, dump->nodes[node].time_ns);
}

static bool module_is(const struct dump_module *module, const char *prefix)
{
    return module && starts_with(path_base(module->path), prefix);
}

static bool module_has(const struct dump_module *module, enum dump_module_flag flag)
{
    return module && module->flags & flag;
}

static bool node_is_in(struct loader *loader, const struct dump *dump, enum dump_stack node,
                       const char *const *functions)
{
    const struct location *location =
        loader_locate(loader, dump->nodes[node].address, dump->nodes[node].time_ns);
    for (size_t i = 0; i < location->frame_count; i++)
        if (name_matches(location->frames[i].function->name, functions))
            return true;
    return false;
}

const char *frames_runtime_label(struct loader *loader, const struct dump *dump,
                                 enum dump_stack stack)
{
    const char *holder = HELD_BY_GLIBC;
    for (enum dump_stack node = stack; node; node = dump->nodes[node].parent) {
        const struct dump_module *module = module_of(dump, node);
        if (module_is(module, "ld-linux"))
            return holder;
        if (module_is(module, "libstdc++.so")) {
            holder = HELD_BY_LIBSTDCXX;
            if (node_is_in(loader, dump, node, libstdcxx_holders))
                return holder;
        } else if (module_is(module, "libc.so")) {
            if (node_is_in(loader, dump, node, glibc_holders))
                return holder;
        } else if (!module_has(module, DUMP_MODULE_PROFILER)) {
            break;
        }
    }
    return NULL;
}

enum dump_stack frames_allocating_stack(struct loader *loader, const struct dump *dump,
                                        enum dump_stack stack)
{
    enum dump_stack caller = 0;
    for (enum dump_stack node = stack; node; node = dump->nodes[node].parent) {
        const struct dump_module *module = module_of(dump, node);
        if (module_is(module, "libc.so")) {
            if (node_is_in(loader, dump, node, allocating_functions))
                caller = dump->nodes[node].parent;
        } else if (module_has(module, DUMP_MODULE_ALLOCATOR) &&
                   !module_has(module, DUMP_MODULE_PROGRAM)) {
            bool is_freeing = node_is_in(loader, dump, node, freeing_functions);
            caller = is_freeing ? 0 : dump->nodes[node].parent;
        } else if (!module_has(module, DUMP_MODULE_PROFILER)) {
            break;
        }
    }
    return caller;
}
