/* Merges the regions of all dumps by name and parent. Each dump has ids of its own for them. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

static void region_add(struct loader *loader, const char *name, uint32_t parent, bool is_selected)
{
    struct profile *profile = loader->profile;
    *ARRAY_PUSH(profile->regions, profile->region_count, loader->region_capacity) =
        (struct profile_region){xstrdup(name), parent, is_selected};
}

void region_tree_init(struct loader *loader)
{
    region_add(loader, "[no region]", 0, loader->profile->query.filter.regions.count == 0);
}

struct region_use region_tree_find(const struct loader *loader, uint32_t id)
{
    uint32_t packed = id_map_find(&loader->dump_regions, id, 0);
    return (struct region_use){packed >> 1, packed & 1};
}

uint32_t loader_define_region(struct loader *loader, uint32_t id, uint32_t parent_id,
                              const char *name, bool is_first_call)
{
    const struct filter *filter = &loader->profile->query.filter;
    struct region_use parent = region_tree_find(loader, parent_id);
    bool is_inside_selected = loader->profile->regions[parent.region].is_selected;
    uint32_t name_number = name_id(&loader->region_names, name);
    uint32_t region = id_map_intern(&loader->region_ids, name_number, parent.region);
    if (region == loader->profile->region_count)
        region_add(loader, name, parent.region,
                   is_inside_selected || filter_names_region(filter, name));
    /* With --region, the first call means that of the selected region, not of one inside it. */
    if (filter->regions.count && is_inside_selected)
        is_first_call = parent.is_first_call;
    if (id)
        id_map_put(&loader->dump_regions, id, 0, region << 1 | is_first_call);
    return region;
}
