#include "preload/runtime/interpreters.h"

#include <string.h>

#include "preload/dump/modules.h"
#include "preload/thread/interpreter.h"

extern HIDDEN const struct interpreter python_interpreter;
extern HIDDEN const struct interpreter sbcl_interpreter;

static const struct interpreter *const interpreters[] = {
    &python_interpreter,
    &sbcl_interpreter,
};

/* Set by the one thread that tries a module which was loaded later. */
static _Atomic bool has_tried_late;

static void try_late_module(uintptr_t address, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        const char *wanted = interpreters[i]->library_name;
        struct loaded_module module;
        if (wanted && strstr(name, wanted) && loader_find_module(address, &module) &&
            !atomic_exchange(&has_tried_late, true))
            has_tried_late = interpreters[i]->attach(&module, true);
    }
}

void interpreters_start(void)
{
    if (!process.settings.interpreters)
        return;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct loaded_module module;
        if (!loader_find_module((uintptr_t)map->l_ld, &module))
            continue;
        for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
            if (interpreters[i]->attach(&module, false))
                return;
        }
    }
    modules_set_listener(try_late_module);
}

void interpreters_before_main(void)
{
    const struct interpreter *interpreter = interpreter_current;
    if (interpreter && interpreter->before_main && !has_tried_late)
        interpreter->before_main();
}
