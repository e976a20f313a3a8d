/* It does nothing but wait, and no line has a quarter of the time. */
#include <unistd.h>

int main(void)
{
    usleep(200000); // SLOW
    usleep(200001); // SLOW
    usleep(200002); // SLOW
    usleep(200003); // SLOW
    usleep(200004); // SLOW
    return 0;
}
