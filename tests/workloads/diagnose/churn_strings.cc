/* A temporary string for each word. The fix uses one again. */
#include <string>

#include "exercise.h"

NOINLINE static size_t measure(const std::string &text)
{
    return text.size() + text[3];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const char *word = "a word that is too long for the string itself";
    std::string kept;
    while (another_round()) {
        for (int i = 0; i < 100000; i++) {
            if (fixed)
                KEEP(measure(kept.assign(word, 40)));
            else
                KEEP(measure(std::string(word, 40))); // SLOW
        }
    }
}
