/* A list whose nodes are linked in random order. The fix links the same nodes as they lie. */
#include "exercise.h"

enum {
    COUNT = 500000
};

struct node {
    long value;
    struct node *next;
    char label[40];
};

NOINLINE static long sum(const struct node *node)
{
    long total = 0;
    for (; node; node = node->next) // SLOW
        total += node->value;       // SLOW
    return total;
}

int main(int argc, char **argv)
{
    static struct node *nodes[COUNT + 1];
    bool fixed = is_fixed(argc, argv);
    for (int i = 0; i < COUNT; i++) {
        int place = fixed ? i : (int)(next_random() % (i + 1));
        nodes[i] = nodes[place];
        nodes[place] = malloc(sizeof(struct node)); // SITE
    }
    for (int i = 0; i < COUNT; i++)
        *nodes[i] = (struct node){.value = i, .next = nodes[i + 1]};
    while (another_round())
        KEEP(sum(nodes[0]));
}
