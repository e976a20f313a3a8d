/* The one copy of each file name, function and location. */
#ifndef PROFINJ_SYMBOLS_REGISTRY_H
#define PROFINJ_SYMBOLS_REGISTRY_H

#include "analyzer/base/hash.h"
#include "analyzer/symbols/symbols.h"

struct function_key {
    const char *name;
    const struct module *module;
    const char *file;
    uint64_t line;
    uint64_t instance; /* tells apart functions of one name where no file is known */
};

/* Every `struct function` is the start of one of these. */
struct function_entry {
    struct function function;
    struct function_key key;
    const char *unit; /* shown to tell functions of one name apart, or NULL */
    const char *short_name;
    UT_hash_handle hh;
};

/* Starts as all zero. */
struct registry {
    struct text_entry *texts;
    struct function_entry *functions;
    size_t function_count;
    size_t shortened_count; /* the count when short names were last made */
    struct location **locations;
    size_t location_count;
    size_t location_capacity;
};

/* Equal texts give the same pointer, and NULL gives NULL. */
const char *registry_text(struct registry *registry, const char *text);

/* The function with this name, module, file, line and instance. Its texts are copied. */
const struct function *registry_function(struct registry *registry, struct function function,
                                         uint64_t instance, const char *unit);

/* Makes a location, whose number is then `location_count`. */
const struct location *registry_location(struct registry *registry, uint64_t address,
                                         const struct frame *frames, size_t frame_count);

void registry_deinit(struct registry *registry);

#endif
