// A library that uses operator new before the profiler's own constructor has run.
static char *volatile table[100];

extern "C" __attribute__((constructor, noinline)) void fill_table()
{
    for (auto &entry : table)
        entry = new char[1000];
    for (int i = 0; i < 50; i++)
        delete[] table[i];
}
