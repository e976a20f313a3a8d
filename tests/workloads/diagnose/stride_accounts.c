/* The loop is in one function, and the access to the large struct in another. */
#include "exercise.h"

enum {
    COUNT = 200000
};

struct account {
    long balance;
    char owner[376];
};

__attribute__((noinline)) static long interest(const long *balance, long rate)
{
    return *balance * rate >> 10;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    struct account *accounts = malloc(COUNT * sizeof(*accounts)); // SITE
    long *balances = malloc(COUNT * sizeof(*balances));
    for (int i = 0; i < COUNT; i++)
        balances[i] = accounts[i].balance = i;
    for (long rate = 1, total = 0; another_round(); rate++) {
        for (int i = 0; fixed && i < COUNT; i++)
            total += interest(&balances[i], rate);
        for (int i = 0; !fixed && i < COUNT; i++)
            total += interest(&accounts[i].balance, rate); // SLOW
        KEEP(total);
    }
}
