#include "preload/common/event.h"

#include "preload/common/compiler.h"

/* Default periods give some hundreds of samples a second where the event is frequent. */
enum {
    EVERY_CYCLE = 10000019,
    OFTEN = 1000003,
    SELDOM = 20011,
    FAULTS = 101,
    CLOCK_NS = 4000000,
};

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define CACHE(cache, operation, result)                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct event_name event_names[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), EVERY_CYCLE, "Processor cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), EVERY_CYCLE, "Instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), OFTEN, "Accesses to the outer cache"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), SELDOM, "Misses in the outer cache"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), OFTEN, "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), SELDOM, "Mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), OFTEN, "Bus cycles"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), EVERY_CYCLE, "Cycles at the nominal frequency"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     EVERY_CYCLE, "Cycles with no instruction to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), EVERY_CYCLE,
     "Cycles waiting for data or a unit"},

    {"L1-dcache-loads", NULL, CACHE(L1D, READ, ACCESS), OFTEN, "Loads from the L1 data cache"},
    {"L1-dcache-load-misses", NULL, CACHE(L1D, READ, MISS), OFTEN, "Loads that missed it"},
    {"L1-dcache-stores", NULL, CACHE(L1D, WRITE, ACCESS), OFTEN, "Stores to it"},
    {"L1-dcache-store-misses", NULL, CACHE(L1D, WRITE, MISS), OFTEN, "Stores that missed it"},
    {"L1-dcache-prefetches", NULL, CACHE(L1D, PREFETCH, ACCESS), OFTEN, "Prefetches into it"},
    {"L1-dcache-prefetch-misses", NULL, CACHE(L1D, PREFETCH, MISS), OFTEN,
     "Prefetches that missed it"},
    {"L1-icache-loads", NULL, CACHE(L1I, READ, ACCESS), OFTEN, "Fetches from the L1 code cache"},
    {"L1-icache-load-misses", NULL, CACHE(L1I, READ, MISS), SELDOM, "Fetches that missed it"},
    {"LLC-loads", NULL, CACHE(LL, READ, ACCESS), SELDOM, "Loads from the last-level cache"},
    {"LLC-load-misses", NULL, CACHE(LL, READ, MISS), SELDOM, "Loads that missed it"},
    {"LLC-stores", NULL, CACHE(LL, WRITE, ACCESS), SELDOM, "Stores to it"},
    {"LLC-store-misses", NULL, CACHE(LL, WRITE, MISS), SELDOM, "Stores that missed it"},
    {"LLC-prefetches", NULL, CACHE(LL, PREFETCH, ACCESS), SELDOM, "Prefetches into it"},
    {"LLC-prefetch-misses", NULL, CACHE(LL, PREFETCH, MISS), SELDOM, "Prefetches that missed it"},
    {"dTLB-loads", NULL, CACHE(DTLB, READ, ACCESS), OFTEN, "Loads through the data TLB"},
    {"dTLB-load-misses", NULL, CACHE(DTLB, READ, MISS), SELDOM, "Loads that missed it"},
    {"dTLB-stores", NULL, CACHE(DTLB, WRITE, ACCESS), OFTEN, "Stores through it"},
    {"dTLB-store-misses", NULL, CACHE(DTLB, WRITE, MISS), SELDOM, "Stores that missed it"},
    {"iTLB-loads", NULL, CACHE(ITLB, READ, ACCESS), SELDOM, "Fetches through the code TLB"},
    {"iTLB-load-misses", NULL, CACHE(ITLB, READ, MISS), SELDOM, "Fetches that missed it"},
    {"branch-loads", NULL, CACHE(BPU, READ, ACCESS), OFTEN, "Lookups in the branch predictor"},
    {"branch-load-misses", NULL, CACHE(BPU, READ, MISS), SELDOM, "Lookups that missed it"},
    {"node-loads", NULL, CACHE(NODE, READ, ACCESS), SELDOM, "Loads from memory"},
    {"node-load-misses", NULL, CACHE(NODE, READ, MISS), SELDOM, "Loads from another NUMA node"},
    {"node-stores", NULL, CACHE(NODE, WRITE, ACCESS), SELDOM, "Stores to memory"},
    {"node-store-misses", NULL, CACHE(NODE, WRITE, MISS), SELDOM, "Stores to another NUMA node"},

    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), CLOCK_NS, "CPU time in ns"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), CLOCK_NS, "CPU time in ns, by each CPU's timer"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), FAULTS, "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), FAULTS, "Page faults without I/O"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), 1, "Page faults that waited for I/O"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), 1, "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), 1, "Moves to another CPU"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), 1, "Misaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), 1, "Instructions that were emulated"},
};

const size_t event_name_count = COUNT_OF(event_names);
