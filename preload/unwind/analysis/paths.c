#include "preload/unwind/analysis/paths.h"

#include <string.h>

enum {
    MAX_VISITED = (1 << VISITED_BITS) * 3 / 4
};

void paths_init(struct paths *paths, uintptr_t start)
{
    memset(paths, 0, offsetof(struct paths, pending));
    paths->start = start;
}

bool paths_visit(struct paths *paths, uintptr_t pc)
{
    uint32_t key = (uint32_t)(pc - paths->start) * 2 + 1;
    if (paths->visited_count == MAX_VISITED)
        return false;
    for (uint32_t slot = key * 0x9e3779b1 >> (32 - VISITED_BITS);; slot++) {
        uint32_t *entry = &paths->visited[slot % (1 << VISITED_BITS)];
        if (*entry == key)
            return false;
        if (!*entry) {
            *entry = key;
            paths->visited_count++;
            return true;
        }
    }
}

static void remove_pending(struct paths *paths, uint32_t index)
{
    for (paths->pending_count--; index < paths->pending_count; index++)
        paths->pending[index] = paths->pending[index + 1];
}

void paths_defer(struct paths *paths, const struct path *path)
{
    if (paths->pending_count == MAX_PENDING) {
        uint32_t worst = 0;
        for (uint32_t i = 1; i < MAX_PENDING; i++)
            if (paths->pending[i].assumptions > paths->pending[worst].assumptions)
                worst = i;
        remove_pending(paths, worst);
    }
    paths->pending[paths->pending_count++] = *path;
}

void paths_resume(struct paths *paths, struct path *path)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < paths->pending_count; i++)
        if (paths->pending[i].assumptions <= paths->pending[best].assumptions)
            best = i;
    *path = paths->pending[best];
    remove_pending(paths, best);
}
