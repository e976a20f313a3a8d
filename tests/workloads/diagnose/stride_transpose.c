/* A transposition of bytes, whose stores force the sizes to be loaded again. The fix uses tiles. */
#include "exercise.h"

struct bitmap {
    int width;
    int height;
    unsigned char *data;
};

NOINLINE static void transpose(const struct bitmap *from, struct bitmap *to)
{
    for (int y = 0; y < from->height; y++)
        for (int x = 0; x < from->width; x++)
            to->data[x * to->width + y] = from->data[y * from->width + x]; // SLOW
}

NOINLINE static void transpose_tiles(const struct bitmap *from, struct bitmap *to)
{
    for (int top = 0; top < from->height; top += 64)
        for (int left = 0; left < from->width; left += 64)
            for (int y = top; y < top + 64 && y < from->height; y++)
                for (int x = left; x < left + 64 && x < from->width; x++)
                    to->data[y * to->width + x] = from->data[x * from->width + y];
}

static struct bitmap create(int side)
{
    struct bitmap bitmap = {side, side, malloc((size_t)side * side)}; // SITE
    memset(bitmap.data, 1, (size_t)side * side);
    return bitmap;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    struct bitmap from = create(opaque(3072));
    struct bitmap to = create(from.width);
    while (another_round())
        (fixed ? transpose_tiles : transpose)(&from, &to);
}
