/* A blur that walks an image column by column, through an accessor. */
#include <vector>

#include "exercise.h"

struct Image {
    int width;
    int height;
    std::vector<double> pixels;

    Image(int columns, int rows)
        : width(columns), height(rows), pixels(size_t(columns) * rows, 1.0) // SITE
    {
    }

    double &at(int x, int y)
    {
        return pixels[y * width + x];
    }
};

NOINLINE static void blur_by_columns(Image &in, Image &out)
{
    for (int x = 1; x < in.width - 1; x++)
        for (int y = 0; y < in.height; y++)
            out.at(x, y) = (in.at(x - 1, y) + in.at(x, y) + in.at(x + 1, y)) * 0.3; // SLOW
}

NOINLINE static void blur_by_rows(Image &in, Image &out)
{
    for (int y = 0; y < in.height; y++)
        for (int x = 1; x < in.width - 1; x++)
            out.at(x, y) = (in.at(x - 1, y) + in.at(x, y) + in.at(x + 1, y)) * 0.3;
}

int main(int argc, char **argv)
{
    auto blur = is_fixed(argc, argv) ? blur_by_rows : blur_by_columns;
    Image in(opaque(1500), opaque(2000));
    Image out(in.width, in.height);
    while (another_round())
        blur(in, out);
}
