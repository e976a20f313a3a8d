/*
 * Usage: bench_generate DIR SAMPLES STACKS THREADS DUMPS [DEPTH [all]]
 *
 * Writes a run of any size, with these totals, for timing the analyzer. All threads run at the same
 * time, and each sample picks one of the stacks at random. The frames are addresses in this very
 * program, so they have names and lines. All stacks begin with the same DEPTH frames, and then each
 * frame has three callees. With `all`, there are waits, faults, heap blocks, mappings and locks
 * too.
 */
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyzer/base/alloc.h"
#include "tests/fuzz/synthetic_dump.h"

enum {
    USUAL_DEPTH = 10,
    INTERVAL_NS = 4000000,
};

/* From the linker. */
extern const char __executable_start[], _init[], etext[];

struct sizes {
    uint64_t samples;
    uint64_t stacks;
    uint64_t threads;
    uint64_t dumps;
    uint64_t depth;
    bool has_all_kinds;
};

/* The part of `total` that falls to one of `parts`. */
static uint64_t share(uint64_t total, uint64_t parts, uint64_t index)
{
    return total / parts + (index < total % parts);
}

static void define_stack(struct synthetic *dump, bool *is_defined, uint64_t depth, uint64_t id)
{
    if (id == 0 || is_defined[id])
        return;
    uint64_t parent = id <= depth ? id - 1 : depth + (id - depth - 1) / 3, state = id;
    define_stack(dump, is_defined, depth, parent);
    uint64_t address =
        (uintptr_t)_init + synthetic_random(&state) % ((uintptr_t)etext - (uintptr_t)_init);
    SYNTHETIC_RECORD(dump, DUMP_STACK, NULL, id, parent, 1, address * 2);
    is_defined[id] = true;
}

static void define_program(struct synthetic *dump)
{
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    struct stat file;
    if (!path || stat(path, &file) != 0) {
        perror("/proc/self/exe");
        exit(EXIT_FAILURE);
    }
    synthetic_begin_writer(dump, 0);
    SYNTHETIC_RECORD(dump, DUMP_MODULE, path, (uintptr_t)__executable_start, (uintptr_t)etext,
                     _r_debug.r_map->l_addr, DUMP_MODULE_PROGRAM, file.st_size,
                     file.st_mtim.tv_sec * UINT64_C(1000000000) + file.st_mtim.tv_nsec, 0);
}

/* One kind of record in turn. Half of the blocks and mappings stay, and each stack has its lock. */
static void add_other_kind(struct synthetic *dump, uint64_t stack, uint64_t number)
{
    const uint64_t block_size = 200000, wait_ns = INTERVAL_NS / 2;
    uint64_t round = number / 8, lock = 0x100000 + stack * 64;
    uint64_t block = (dump->thread << 36) + (round << 19), mapping = block + (1 << 18);
    switch (number % 8) {
    case 0:
        synthetic_heap(dump, DUMP_ALLOC, block, stack, block_size);
        break;
    case 1:
        SYNTHETIC_RECORD(dump, DUMP_MAP, NULL, stack, mapping, DUMP_PAGE);
        break;
    case 2:
        SYNTHETIC_RECORD(dump, DUMP_FAULT, NULL, stack, 1, 0, round % 3 ? block : mapping);
        break;
    case 3:
        SYNTHETIC_RECORD(dump, DUMP_WAIT, NULL, stack, wait_ns, 0, 1, DUMP_WAIT_BLOCKED);
        break;
    case 4:
        SYNTHETIC_RECORD(dump, DUMP_LOCK_WAIT, NULL, stack, wait_ns, lock, 1, dump->now);
        SYNTHETIC_RECORD(dump, DUMP_LOCK_HOLD, NULL, stack, wait_ns, lock, 1, dump->now);
        break;
    case 5:
        if (round % 2) {
            synthetic_heap(dump, DUMP_FREE, block, 0, 0);
            SYNTHETIC_RECORD(dump, DUMP_UNMAP, NULL, mapping, DUMP_PAGE);
        }
        break;
    default:
        break;
    }
}

static void add_thread(struct synthetic *dump, bool *is_defined, uint64_t thread, uint64_t samples,
                       const struct sizes *sizes)
{
    uint64_t state = (uint64_t)dump->header.pid << 32 | thread;
    dump->now = thread;
    dump->chunk_size = samples > 10000 ? 16 * DUMP_PAGE : DUMP_PAGE;
    synthetic_begin_writer(dump, thread);
    SYNTHETIC_RECORD(dump, DUMP_THREAD_START, NULL, thread, dump->header.pid + thread - 1);
    /* Outermost first, or the recursion would be as deep as the stacks. */
    for (uint64_t id = 1; id <= sizes->depth; id++)
        define_stack(dump, is_defined, sizes->depth, id);
    for (uint64_t i = 0; i < samples; i++) {
        uint64_t stack = sizes->depth + synthetic_random(&state) % sizes->stacks;
        /* A deep recursion has samples at every level. */
        if (sizes->depth > USUAL_DEPTH && synthetic_random(&state) % 2)
            stack = 1 + synthetic_random(&state) % sizes->depth;
        dump->now += INTERVAL_NS;
        define_stack(dump, is_defined, sizes->depth, stack);
        SYNTHETIC_RECORD(dump, DUMP_CPU, NULL, stack, INTERVAL_NS, 0);
        if (sizes->has_all_kinds)
            add_other_kind(dump, stack, i);
    }
    SYNTHETIC_RECORD(dump, DUMP_THREAD_END, NULL, thread, samples * INTERVAL_NS);
}

static void write_dump(const char *directory, const struct sizes *sizes, uint64_t index)
{
    uint64_t samples = share(sizes->samples, sizes->dumps, index);
    uint64_t threads = share(sizes->threads, sizes->dumps, index);
    AUTO_FREE bool *is_defined = xcalloc(sizes->depth + sizes->stacks, sizeof(*is_defined));
    struct synthetic dump;
    synthetic_init(&dump, 1000 + index);
    if (sizes->has_all_kinds)
        dump.header.modes |= DUMP_MODE_WALL | DUMP_MODE_LOCKS;
    define_program(&dump);
    for (uint64_t i = 0; i < threads; i++)
        add_thread(&dump, is_defined, i + 1, share(samples, threads, i), sizes);
    SYNTHETIC_RECORD(&dump, DUMP_STATUS, NULL, samples * INTERVAL_NS);
    synthetic_finish(&dump);

    AUTO_FREE char *path = xasprintf("%s/synthetic.%u.0" DUMP_SUFFIX, directory, dump.header.pid);
    FILE *out = fopen(path, "we");
    if (!out || fwrite(dump.bytes, dump.size, 1, out) != 1 || fclose(out) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    synthetic_deinit(&dump);
}

int main(int argc, char **argv)
{
    struct sizes sizes = {0};
    if (argc >= 6 && argc <= 8)
        sizes = (struct sizes){strtoull(argv[2], NULL, 10),
                               strtoull(argv[3], NULL, 10),
                               strtoull(argv[4], NULL, 10),
                               strtoull(argv[5], NULL, 10),
                               argc > 6 ? strtoull(argv[6], NULL, 10) : USUAL_DEPTH,
                               argc > 7};
    if (sizes.stacks == 0 || sizes.dumps == 0 || sizes.depth == 0) {
        fputs("usage: bench_generate DIR SAMPLES STACKS THREADS DUMPS [DEPTH [all]]\n", stderr);
        return 2;
    }
    if (sizes.threads < sizes.dumps)
        sizes.threads = sizes.dumps;
    mkdir(argv[1], 0777);
    for (uint64_t i = 0; i < sizes.dumps; i++)
        write_dump(argv[1], &sizes, i);
    return 0;
}
