/* A history in one vector, which doubles as it fills. The fix empties it now and then. */
#include <vector>

#include "exercise.h"

struct Event {
    long fields[256];
};

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::vector<Event> history;
    while (another_round()) {
        compute(25000);
        history.push_back(Event{}); // SLOW
        if (fixed && history.size() == 100)
            history.clear();
    }
}
