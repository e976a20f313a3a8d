/*
 * The sources. Each defines `const struct source NAME_source`, and is called in this order. The
 * faults come last, to tell those that the others have caused from the program's.
 */
#ifndef PROFINJ_RUNTIME_SOURCE_LIST_H
#define PROFINJ_RUNTIME_SOURCE_LIST_H

#define FOR_EACH_SOURCE(X)  \
    X(CPU, cpu)             \
    X(REGISTERS, registers) \
    X(WALL, wall)           \
    X(HEAP, heap)           \
    X(RESIDENCY, residency) \
    X(ALLOCATED, allocated) \
    X(TOTALS, totals)       \
    X(COUNTERS, counters)   \
    X(CALLS, calls)         \
    X(EVENT, event)         \
    X(REGIONS, regions)     \
    X(STATUS, status)       \
    X(FAULTS, faults)

#define SOURCE_ID(id, name) SOURCE_##id,
enum source_id {
    FOR_EACH_SOURCE(SOURCE_ID) SOURCE_COUNT
};
#undef SOURCE_ID

#endif
