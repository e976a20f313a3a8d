#include "preload/sys/loader.h"

#include <dlfcn.h>

#include "preload/sys/link_maps.h"

#if !__GLIBC_PREREQ(2, 35)
struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start;
    void *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
    unsigned long long reserved[7];
};
#endif

/* NULL where the running glibc is older than 2.35. */
int _dl_find_object(void *address, struct dl_find_object *result) __attribute__((weak));

const struct link_map *loader_own_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

bool loader_find_module(uintptr_t address, struct loaded_module *module)
{
    if (!_dl_find_object) {
        module->eh_frame_hdr = 0;
        return (module->map = link_maps_find(address, &module->range)) != NULL;
    }
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (struct loaded_module){
        .range = {(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end},
        .map = found.dlfo_link_map,
        .eh_frame_hdr = (uintptr_t)found.dlfo_eh_frame,
    };
    return true;
}

uintptr_t loader_eh_frame_hdr(struct memory_reader *reader, const struct loaded_module *module)
{
    return _dl_find_object ? module->eh_frame_hdr
                           : link_maps_segment(reader, module->map, PT_GNU_EH_FRAME);
}
