/*
 * A little of everything that an export carries: two phases one after the other, an inlined
 * function, a recursion, a named thread, and memory that one function allocates and another
 * touches. The first argument names the thread. This is text, too: </script><!-- <b>bold</b>
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "workload.h"

enum {
    BUFFER_SIZE = 24 << 20,
    PAGE_SIZE = 4096,
};

static inline __attribute__((always_inline)) void inlined_spin(void)
{
    SPIN_MS(200); /* inlined line */
}

static NOINLINE void first_phase(void)
{
    inlined_spin(); /* inlining line */
}

static NOINLINE void second_phase(int depth)
{
    if (depth > 0)
        second_phase(depth - 1);
    else
        SPIN_MS(120); /* second line */
    KEEP(depth);
}

static NOINLINE char *allocate_buffer(void)
{
    char *buffer = malloc(BUFFER_SIZE); /* owner line */
    CHECK(buffer);
    KEEP(buffer);
    return buffer;
}

static NOINLINE void touch_buffer(volatile char *buffer)
{
    for (size_t offset = 0; offset < BUFFER_SIZE; offset += PAGE_SIZE)
        buffer[offset] = 1; /* toucher line */
}

static NOINLINE void allocate_small_blocks(void)
{
    for (int i = 0; i < 100000; i++) {
        void *block = malloc(101);
        KEEP(block);
        free(block);
    }
}

/* Long, so that a test can write another name over it in the binary. */
static NOINLINE void *
worker_whose_name_is_long_enough_to_be_replaced_by_any_text_that_a_test_likes(void *name)
{
    pthread_setname_np(pthread_self(), name);
    SPIN_MS(80);
    allocate_small_blocks();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    first_phase();
    char *buffer = allocate_buffer();
    touch_buffer(buffer);
    CHECK(pthread_create(
              &worker, NULL,
              worker_whose_name_is_long_enough_to_be_replaced_by_any_text_that_a_test_likes,
              argc > 1 ? argv[1] : "worker") == 0);
    CHECK(pthread_join(worker, NULL) == 0);
    second_phase(5);
    free(buffer);
    return 0;
}
