#include "analyzer/code/cfg_cache.h"

#include "analyzer/base/alloc.h"

const struct function_cfg *cfg_cache_at(struct cfg_cache *cfg_cache, const struct module *module,
                                        uint64_t address)
{
    uint32_t id = id_map_find(&cfg_cache->by_address, address, module->id);
    if (id)
        return cfg_cache->items[id - 1];

    AUTO_FREE struct address_range *ranges = NULL;
    size_t count = symbols_function_ranges(cfg_cache->symbols, module, address, &ranges);
    uint64_t start = count ? ranges[0].start : address;
    id = id_map_find(&cfg_cache->by_address, start, module->id);
    if (!id) {
        *ARRAY_PUSH(cfg_cache->items, cfg_cache->count, cfg_cache->capacity) =
            cfg_create(cfg_cache->symbols, module, ranges, count);
        id = cfg_cache->count;
        id_map_put(&cfg_cache->by_address, start, module->id, id);
    }
    id_map_put(&cfg_cache->by_address, address, module->id, id);
    return cfg_cache->items[id - 1];
}

void cfg_cache_deinit(struct cfg_cache *cfg_cache)
{
    for (size_t i = 0; i < cfg_cache->count; i++)
        if (cfg_cache->items[i])
            cfg_destroy(cfg_cache->items[i]);
    free(cfg_cache->items);
    id_map_deinit(&cfg_cache->by_address);
}
