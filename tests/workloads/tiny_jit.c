/*
 * tiny_jit dump|map: generates "first", runs it for 100 ms, and then "second" for 200 ms. With a
 * jitdump, in the working directory, both have the same address. A second argument makes it take
 * 150 ms to compile "first", and 50 ms for "second".
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const uint8_t machine_code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                       0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static void put(FILE *file, uint64_t number, size_t size)
{
    CHECK(fwrite(&number, size, 1, file) == 1);
}

static void put_record_header(FILE *file, uint32_t kind, size_t size)
{
    put(file, kind, 4);
    put(file, 16 + size, 4);
    put(file, clock_ns(CLOCK_MONOTONIC), 8);
}

static FILE *open_jitdump(void)
{
    char path[64];
    snprintf(path, sizeof(path), "jit-%d.dump", getpid());
    FILE *file = fopen(path, "w+");
    CHECK(file);
    const uint32_t header[] = {0x4a695444, 1, 40, 62, 0, getpid(), 0, 0, 0, 0};
    fwrite(header, sizeof(header), 1, file);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED);
    return file;
}

static void dump_code(FILE *file, const void *code, const char *name, uint32_t line)
{
    static const char source[] = "/src/script.tiny";
    put_record_header(file, 2, 32 + sizeof(source));
    const uint64_t lines[] = {(uintptr_t)code, 1, (uintptr_t)code, line};
    fwrite(lines, sizeof(lines), 1, file);
    fwrite(source, sizeof(source), 1, file);

    put_record_header(file, 0, 40 + strlen(name) + 1 + sizeof(machine_code));
    put(file, getpid(), 4);
    put(file, gettid(), 4);
    const uint64_t load[] = {(uintptr_t)code, (uintptr_t)code, sizeof(machine_code), line};
    fwrite(load, sizeof(load), 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(machine_code, sizeof(machine_code), 1, file);
}

/* Both functions are called from here, so that their stacks have the same addresses. */
static NOINLINE void run_code(void *code, int ms)
{
    FOR_CPU_MS(ms)
    ((void (*)(long))code)(500000);
}

static NOINLINE void compile_code(int ms)
{
    SPIN_MS(ms);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    int is_map = strcmp(argv[1], "map") == 0;
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *file = is_map ? fopen(path, "w") : open_jitdump();
    uint8_t *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(file && page != MAP_FAILED);
    const char *names[] = {"first", "second"};
    for (volatile int i = 0; i < 2; i++) {
        if (argc > 2)
            compile_code(i ? 50 : 150);
        void *code = memcpy(page + (is_map ? 64 * i : 0), machine_code, sizeof(machine_code));
        if (is_map)
            fprintf(file, "%lx %zx %s\n", (unsigned long)code, sizeof(machine_code), names[i]);
        else
            dump_code(file, code, names[i], 10 * (i + 1));
        run_code(code, 100 * (i + 1));
    }
    print_truth("pid", getpid());
    return fclose(file);
}
