/* A recursive sum over a tree of scattered nodes. The fix lays them out in the order of the walk.
 */
#include "exercise.h"

enum {
    COUNT = (1 << 19) - 1
};

struct tree {
    struct tree *left;
    struct tree *right;
    long weight[5];
};

static struct tree *build(struct tree **nodes, int count)
{
    if (count == 0)
        return NULL;
    *nodes[0] =
        (struct tree){build(nodes + 1, count / 2), build(nodes + 1 + count / 2, count / 2), {1}};
    return nodes[0];
}

static long weigh(const struct tree *tree)
{
    return tree ? tree->weight[0] + weigh(tree->left) + weigh(tree->right) : 0; // SLOW
}

int main(int argc, char **argv)
{
    static struct tree *nodes[COUNT];
    bool fixed = is_fixed(argc, argv);
    struct tree *pool = malloc(fixed ? COUNT * sizeof(*pool) : 1);
    for (int i = 0; i < COUNT; i++) {
        int place = fixed ? i : (int)(next_random() % (i + 1));
        nodes[i] = nodes[place];
        nodes[place] = fixed ? &pool[i] : malloc(sizeof(struct tree)); // SITE
    }
    struct tree *root = build(nodes, COUNT);
    while (another_round())
        KEEP(weigh(root));
}
