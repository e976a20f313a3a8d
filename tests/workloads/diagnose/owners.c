/* One loop that reads two blocks from different sites, for a known share of the time each. */
#include "exercise.h"

enum {
    COUNT = 1 << 22
};

/* Ends with the address overwritten by what was loaded from it. */
NOINLINE static int64_t visit(const uint32_t *block, int steps)
{
    int64_t start = thread_cpu_ns();
    uint32_t at = next_random() % COUNT;
    for (int i = 0; i < steps; i++)
        at = block[at];
    KEEP(at);
    return thread_cpu_ns() - start;
}

__attribute__((always_inline)) static inline uint32_t *fill(uint32_t *block)
{
    for (uint32_t i = 0; i < COUNT; i++)
        block[i] = (i * 1664525 + 1) % COUNT;
    return block;
}

NOINLINE static uint32_t *make_busy(void)
{
    return fill(malloc(COUNT * sizeof(uint32_t)));
}

NOINLINE static uint32_t *make_quiet(void)
{
    return fill(calloc(COUNT, sizeof(uint32_t)));
}

int main(void)
{
    uint32_t *busy = make_busy();
    uint32_t *quiet = make_quiet();
    int64_t busy_ns = 0;
    int64_t quiet_ns = 0;
    while (busy_ns + quiet_ns < 800000000) {
        busy_ns += visit(busy, 900000);
        quiet_ns += visit(quiet, 300000);
    }
    SPIN_MS(200);
    print_truth("make_busy", (double)busy_ns);
    print_truth("make_quiet", (double)quiet_ns);
}
