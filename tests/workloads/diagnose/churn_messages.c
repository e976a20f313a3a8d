/* Messages that live for a few steps in a queue. The fix keeps them in the queue itself. */
#include "exercise.h"

enum {
    DEPTH = 64
};

struct message {
    long id;
    char body[200];
};

int main(int argc, char **argv)
{
    static struct message *queue[DEPTH];
    static struct message ring[DEPTH];
    bool fixed = is_fixed(argc, argv);
    while (another_round()) {
        for (long id = 0; id < 100000; id++) {
            struct message *message = &ring[id % DEPTH];
            if (!fixed) {
                free(queue[id % DEPTH]);
                message = malloc(sizeof(*message)); // SLOW
            }
            message->id = id;
            queue[id % DEPTH] = message;
            KEEP(message);
        }
    }
}
