/* Measures chains of dependent multiplications, whose time is in proportion to their length. */
#include <profinj.h>

#include "workload.h"

#define CHAIN(count)                                                \
    static void chain_##count(void *value)                          \
    {                                                               \
        uint64_t product = *(uint64_t *)value;                      \
        _Pragma("GCC unroll 400") for (int i = 0; i < (count); i++) \
        {                                                           \
            product *= product;                                     \
            __asm__ volatile("" : "+r"(product));                   \
        }                                                           \
        *(uint64_t *)value = product;                               \
    }

CHAIN(8)
CHAIN(400)

int main(void)
{
    uint64_t value = 3;
    for (int round = 0; round < 5; round++) {
        profinj_measure("8", chain_8, &value);
        profinj_measure("400", chain_400, &value);
    }
    return 0;
}
