/* A range of addresses that includes its start and excludes its end. */
#ifndef PROFINJ_COMMON_ADDRESS_RANGE_H
#define PROFINJ_COMMON_ADDRESS_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

static inline bool address_range_holds(struct address_range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

#endif
