#include "analyzer/symbols/registry.h"

struct text_entry {
    UT_hash_handle hh;
    char text[];
};

const char *registry_text(struct registry *registry, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strlen(text);
    unsigned hash;
    HASH_VALUE(text, length, hash);
    struct text_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, registry->texts, text, length, hash, entry);
    if (!entry) {
        entry = xmalloc(sizeof(*entry) + length + 1);
        memcpy(entry->text, text, length + 1);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, registry->texts, entry->text, length, hash, entry);
    }
    return entry->text;
}

const struct function *registry_function(struct registry *registry, struct function function,
                                         uint64_t instance, const char *unit)
{
    struct function_key key;
    memset(&key, 0, sizeof(key)); /* it is hashed as bytes */
    key.name = registry_text(registry, function.name);
    key.module = function.module;
    key.file = registry_text(registry, function.file);
    key.line = function.line;
    key.instance = instance;
    struct function_entry *entry;
    HASH_FIND(hh, registry->functions, &key, sizeof(key), entry);
    if (!entry) {
        function.id = registry->function_count++;
        function.name = key.name;
        function.file = key.file;
        entry = xcalloc(1, sizeof(*entry));
        entry->function = function;
        entry->key = key;
        entry->unit = registry_text(registry, unit);
        HASH_ADD(hh, registry->functions, key, sizeof(key), entry);
    }
    return &entry->function;
}

const struct location *registry_location(struct registry *registry, uint64_t address,
                                         const struct frame *frames, size_t frame_count)
{
    struct location *location = xmalloc(sizeof(*location) + frame_count * sizeof(*frames));
    location->module = frames[0].function->module;
    location->address = address;
    location->frame_count = frame_count;
    memcpy(location->frames, frames, frame_count * sizeof(*frames));
    *ARRAY_PUSH(registry->locations, registry->location_count, registry->location_capacity) =
        location;
    return location;
}

void registry_deinit(struct registry *registry)
{
    HASH_DESTROY(registry->texts, free);
    HASH_DESTROY(registry->functions, free);
    for (size_t i = 0; i < registry->location_count; i++)
        free(registry->locations[i]);
    free(registry->locations);
}
