/* Builds the control flow graph of each function once. */
#ifndef PROFINJ_CODE_CFG_CACHE_H
#define PROFINJ_CODE_CFG_CACHE_H

#include "analyzer/base/id_map.h"
#include "analyzer/code/function_cfg.h"

/* Starts as all zero but for `symbols`. */
struct cfg_cache {
    struct symbols *symbols;
    struct function_cfg **items; /* NULL for code that cannot be analysed */
    size_t count;
    size_t capacity;
    struct id_map by_address;
};

/* That of the function that contains an address, or NULL. */
const struct function_cfg *cfg_cache_at(struct cfg_cache *cfg_cache, const struct module *module,
                                        uint64_t address);

void cfg_cache_deinit(struct cfg_cache *cfg_cache);

#endif
