/* The regions of a run, by name and by the regions around them, whatever each dump numbers them. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

static uint32_t region_add(struct profile *profile, const char *name, uint32_t parent,
                           bool is_selected)
{
    *ARRAY_PUSH(profile->regions, profile->region_count, profile->loader->region_capacity) =
        (struct profile_region){xstrdup(name), parent, is_selected};
    return profile->region_count - 1;
}

void region_tree_init(struct profile *profile)
{
    region_add(profile, "[no region]", 0, profile->query.filter.regions.count == 0);
}

struct region_use region_tree_find(const struct profile *profile, uint32_t id)
{
    uint32_t packed = id_map_find(&profile->loader->dump_regions, id, 0);
    return (struct region_use){packed >> 1, packed & 1};
}

uint32_t loader_define_region(struct profile *profile, uint32_t id, uint32_t parent_id,
                              const char *name, bool is_first_call)
{
    struct loader *loader = profile->loader;
    const struct filter *filter = &profile->query.filter;
    struct region_use parent = region_tree_find(profile, parent_id);
    bool is_inside_selected = profile->regions[parent.region].is_selected;
    uint32_t name_number = name_id(&loader->region_names, name);
    uint32_t region = id_map_find(&loader->region_ids, name_number, parent.region);
    if (!region) {
        region = region_add(profile, name, parent.region,
                            is_inside_selected || filter_names_region(filter, name));
        id_map_put(&loader->region_ids, name_number, parent.region, region);
    }
    /* Inside the region that was asked for, it is that region's call that counts. */
    if (filter->regions.count && is_inside_selected)
        is_first_call = parent.is_first_call;
    if (id)
        id_map_put(&loader->dump_regions, id, 0, region << 1 | is_first_call);
    return region;
}
