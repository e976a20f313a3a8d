/*
 * Keeps every row that it makes, at little cost in the allocator. With "fill", making a row's
 * values is all of its work. With "use", it does other work for each row, and reads them all at
 * the end. With "leak", it does that other work and never looks at a row again. With "steps",
 * it makes rows only at its start and at its end.
 */
#include "exercise.h"

enum {
    VALUES = 1000
};

struct row {
    struct row *next;
    volatile long values[VALUES];
};

static NOINLINE long costly_value(void)
{
    compute(100);
    return 1;
}

static NOINLINE void read_rows(const struct row *rows)
{
    struct cpu_budget budget = cpu_budget_of(CLOCK_PROCESS_CPUTIME_ID, 70);
    while (cpu_budget_lasts(&budget))
        for (const struct row *row = rows; row; row = row->next)
            for (int i = 0; i < VALUES; i++)
                KEEP(row->values[i]);
}

static NOINLINE void add_rows(void)
{
    for (int i = 0; i < 8; i++)
        KEEP(malloc(VALUES * sizeof(struct row)));
}

int main(int argc, char **argv)
{
    is_fixed(argc, argv);
    if (strcmp(argv[1], "steps") == 0) {
        add_rows();
        while (another_round())
            compute(100000);
        add_rows();
        return 0;
    }
    bool fills = strcmp(argv[1], "fill") == 0;
    struct row *rows = NULL;
    while (another_round()) {
        struct row *row = malloc(sizeof(*row));
        for (int i = 0; i < VALUES; i++)
            row->values[i] = fills ? costly_value() : 1;
        if (!fills)
            compute(100000);
        row->next = rows;
        rows = row;
        KEEP(rows);
    }
    if (strcmp(argv[1], "use") == 0)
        read_rows(rows);
}
