/* Memory that is easy to miss or to count twice. The first argument names the case. */
#include <profinj.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define MIB ((size_t)1 << 20)

static void *touch(void *memory, size_t size)
{
    CHECK(memory && memory != MAP_FAILED);
    memset(memory, 1, size);
    KEEP(memory);
    return memory;
}

static NOINLINE char *take_chunk(void)
{
    char *chunk = malloc(MIB);
    KEEP(chunk);
    return chunk;
}

static NOINLINE void hand_out(char *chunk, size_t count)
{
    for (size_t i = 0; i < count; i++)
        profinj_alloc(chunk + i * 512, 512);
}

/* Each chunk is three quarters full. The last is freed with its blocks in it. */
static void pool(void)
{
    char *chunk = NULL;
    for (int i = 0; i < 8; i++)
        hand_out(chunk = take_chunk(), 1536);
    free(chunk);
}

static void mapped(void)
{
    touch(mmap(NULL, 40 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
          40 * MIB);
}

static void allocated(void)
{
    touch(malloc(40 * MIB), 40 * MIB);
}

static NOINLINE char *attach(size_t size)
{
    int id = shmget(IPC_PRIVATE, size, 0600);
    char *segment = shmat(id, NULL, 0);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0);
    return segment;
}

static void segments(void)
{
    CHECK(shmdt(touch(attach(8 * MIB), 8 * MIB)) == 0);
    touch(attach(16 * MIB), 8 * MIB);
}

static void inherited_segment(void)
{
    char *segment = attach(16 * MIB);
    if (fork() == 0)
        touch(segment, 16 * MIB);
    wait(NULL);
}

/* Few ticks fall in its faults, so their records come several RSS snapshots late. */
static void slowly_touched_segment(void)
{
    char *segment = attach(16 * MIB);
    if (fork() == 0) {
        for (size_t offset = 0; offset < 16 * MIB; offset += 4096) {
            touch(segment + offset, 1);
            SPIN_BRIEFLY();
        }
    }
    wait(NULL);
}

/* Three workers share 40 MiB. Each copies 16 MiB of that, and faults in and releases much more. */
static void workers(void)
{
    char *shared = touch(malloc(40 * MIB), 40 * MIB);
    int ready[2], done[2];
    CHECK(pipe(ready) == 0 && pipe(done) == 0);
    for (int i = 0; i < 3; i++) {
        if (fork() != 0)
            continue;
        touch(shared, 16 * MIB);
        char *scratch = aligned_alloc(4096, MIB / 4), byte = 0;
        for (int round = 0; round < 160; round++)
            madvise(touch(scratch, MIB / 4), MIB / 4, MADV_DONTNEED);
        SPIN_MS(60);
        close(done[1]);
        CHECK(write(ready[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 0);
        exit(0);
    }
    for (char byte, i = 0; i < 3; i++)
        CHECK(read(ready[0], &byte, 1) == 1);
    usleep(20000);
    close(done[1]);
    while (wait(NULL) > 0) {
    }
}

/* The heap rises to 4,096,000 bytes and falls again, many times. */
static void waves(void)
{
    static void *blocks[4000];
    for (int wave = 0; wave < 200; wave++) {
        for (int i = 0; i < 4000; i++)
            blocks[i] = touch(malloc(1024), 1);
        for (int i = 0; i < 4000; i++)
            free(blocks[(i + wave) % 4000]);
    }
}

static void many_blocks(void)
{
    for (long left = atol(getenv("COUNT")); left > 0; left--)
        KEEP(malloc(8));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"pool", pool},
                 {"mapped", mapped},
                 {"allocated", allocated},
                 {"segments", segments},
                 {"inherited-segment", inherited_segment},
                 {"slowly-touched-segment", slowly_touched_segment},
                 {"workers", workers},
                 {"waves", waves},
                 {"many-blocks", many_blocks}};
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; count == 2 && i < sizeof(cases) / sizeof(*cases); i++)
        if (strcmp(arguments[1], cases[i].name) == 0)
            cases[i].run();
}
