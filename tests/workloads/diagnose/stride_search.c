/* A search through large records, which hands one to a function only once in a long while. */
#include "exercise.h"

enum {
    COUNT = 100000
};

struct user {
    char name[32];
    char biography[480];
};

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    struct user *users = malloc(COUNT * sizeof(*users)); // SITE
    char *initials = malloc(COUNT);
    for (int i = 0; i < COUNT; i++) {
        snprintf(users[i].name, sizeof(users[i].name), "%s%d", i ? "user" : "zed", i);
        initials[i] = users[i].name[0];
    }
    for (long found = 0; another_round();) {
        for (int i = 0; fixed && i < COUNT; i++)
            found += initials[i] == 'z' && strcmp(users[i].name, argv[1]) == 0;
        for (int i = 0; !fixed && i < COUNT; i++)
            found += users[i].name[0] == 'z' && strcmp(users[i].name, argv[1]) == 0; // SLOW
        KEEP(found);
    }
}
