/* Loops with nothing to fix, each of which puts most of its samples on a few instructions. */
#include <math.h>
#include <pthread.h>

#include "exercise.h"

enum {
    SIDE = 2048,
    COUNT = SIDE * SIDE,
};

static double *data;
static int side;

static void sweep(void)
{
    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += data[i];
    KEEP(sum);
}

static void arithmetic(void)
{
    double value = 2;
    for (int i = 0; i < 1000000; i++)
        value = sqrt(value + i);
    KEEP(value);
}

static void small_columns(void)
{
    const int width = opaque(160);
    for (int repeat = 0; repeat < 100; repeat++)
        for (int x = 0; x < width; x++)
            for (int y = 0; y < width; y++)
                data[y * width + x] += 1;
}

static void vertical_kernel(void)
{
    const int taps = opaque(15);
    for (int y = 0; y < side - taps; y += 8) {
        for (int x = 0; x < side; x++) {
            double sum = 0;
            for (int k = 0; k < taps; k++)
                sum += data[(y + k) * side + x];
            data[y * side + x] = sum / 16;
        }
    }
}

static void row_heads(void)
{
    for (int y = 0; y < side * 16; y++) {
        double *row = &data[y * (side / 16)];
        double first = row[0];
        for (int x = 1; x < side / 16; x++)
            row[x] -= first;
    }
}

static void row_copies(void)
{
    size_t size = opaque(256);
    for (char *row = (char *)data; row + 2 * size < (char *)(data + COUNT); row += size) {
        row[0]++;
        memcpy(row + 1, row + size + 1, size - 1);
    }
}

static void binary_search(void)
{
    for (int i = 0; i < 20000; i++) {
        double wanted = next_random() % COUNT;
        size_t low = 0;
        for (size_t half = COUNT / 2; half; half /= 2)
            low += data[low + half] <= wanted ? half : 0;
        KEEP(low);
    }
}

static void short_list(void)
{
    static void **head;
    for (int i = head ? 0 : 200; i > 0; i--) {
        void **node = malloc(16 + next_random() % 256);
        *node = head;
        head = node;
    }
    for (int repeat = 0; repeat < 10000; repeat++)
        for (void **node = head; node; node = *node)
            KEEP(node);
}

NOINLINE static double add_row(const double *row)
{
    double sum = 0;
    for (int i = 1; i < 32; i++)
        sum += row[i];
    return sum;
}

/* The loop itself reads only the head of each record. */
static void records_by_callee(void)
{
    double sum = 0;
    for (const double *row = data; row + 32 <= data + COUNT; row += 32)
        if (row[0] >= 0)
            sum += add_row(row);
    KEEP((long)sum);
}

/* A transposition of floats, in tiles whose rows are half a cache line. */
static void narrow_tiles(void)
{
    static float turned[2000][2000];
    const float *from = (const float *)data;
    for (int top = 0; top < 2000; top += 8)
        for (int left = 0; left < 2000; left += 8)
            for (int y = top; y < top + 8; y++)
                for (int x = left; x < left + 8; x++)
                    turned[x][y] = from[y * 2000 + x];
    KEEP(turned);
}

static void *work(void *argument)
{
    compute(20000000);
    return argument;
}

static void joined_worker(void)
{
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, NULL) == 0);
    pthread_join(worker, NULL);
}

#define LOOP(name)  \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {
        LOOP(sweep),         LOOP(arithmetic),        LOOP(small_columns), LOOP(vertical_kernel),
        LOOP(row_heads),     LOOP(row_copies),        LOOP(binary_search), LOOP(short_list),
        LOOP(joined_worker), LOOP(records_by_callee), LOOP(narrow_tiles),
    };
    CHECK(argc == 2);
    side = opaque(SIDE);
    data = malloc(COUNT * sizeof(*data));
    for (int i = 0; i < COUNT; i++)
        data[i] = i;
    for (size_t i = 0; i < sizeof(loops) / sizeof(loops[0]); i++)
        while (strcmp(argv[1], loops[i].name) == 0 && another_round())
            loops[i].run();
}
