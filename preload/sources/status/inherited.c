/*
 * A fault that does not raise the RSS has either copied a shared page, or replaced one that was
 * released. Only smaps_rollup tells which, and it visits every page. So it is read each time that
 * such faults have doubled, and in between they count as copies at the rate that it last showed.
 */
#include "preload/sources/status/inherited.h"

#include "preload/sys/descriptors.h"
#include "preload/sys/memory.h"
#include "preload/sys/text.h"

enum {
    /* The first reading comes when such faults cover this part of the RSS, and this many bytes. */
    FIRST_READING_DIVISOR = 8,
    MIN_BYTES = 4 << 20,
    RATE_ONE = 1024,
    ROLLUP_BYTES = 2048,
};

/* Above this RSS, a reading would hold the process up for too long. */
#define MAX_READ_RESIDENT (UINT64_C(4) << 30)

/* All in bytes; a fault counts as a page. */
static struct estimate {
    uint64_t inherited;   /* at the fork, or at the last reading */
    uint64_t unexplained; /* faults that did not raise the RSS */
    uint64_t read_at;     /* `unexplained` at the last reading */
    uint64_t next_reading;
    uint64_t copy_rate;        /* out of RATE_ONE */
    uint64_t faults, resident; /* at the last call */
} estimate;

void inherited_start(uint64_t resident)
{
    if (resident)
        estimate = (struct estimate){.inherited = resident,
                                     .next_reading = MIN_BYTES,
                                     .copy_rate = RATE_ONE,
                                     .resident = resident};
}

static void read_rollup(void)
{
    char text[ROLLUP_BYTES];
    uint64_t faults = estimate.unexplained - estimate.read_at;
    if (!faults || !descriptors_read_file("/proc/self/smaps_rollup", text, sizeof(text)))
        return;
    uint64_t anonymous = text_number_after(text, "\nAnonymous:") * 1024;
    uint64_t private = text_number_after(text, "\nPrivate_Dirty:") * 1024;
    uint64_t copied = SATURATING_SUB(estimate.inherited, SATURATING_SUB(anonymous, private));
    estimate.copy_rate = MIN(copied, faults) * RATE_ONE / faults;
    estimate.inherited -= copied;
    estimate.read_at = estimate.unexplained;
}

uint64_t inherited_estimate(struct resident_size resident, uint64_t minor_faults)
{
    if (!estimate.inherited || !resident.all)
        return 0;
    uint64_t faults = minor_faults * page_size();
    uint64_t growth = SATURATING_SUB(resident.all, estimate.resident);
    estimate.unexplained += SATURATING_SUB(faults, estimate.faults + growth);
    estimate.faults = faults;
    estimate.resident = resident.all;
    estimate.inherited = MIN(estimate.inherited, SATURATING_SUB(resident.all, resident.files));

    if (estimate.unexplained >= MAX(estimate.next_reading, resident.all / FIRST_READING_DIVISOR) &&
        estimate.inherited >= MIN_BYTES && resident.all <= MAX_READ_RESIDENT) {
        estimate.next_reading = 2 * estimate.unexplained;
        read_rollup();
    }
    uint64_t copied = (estimate.unexplained - estimate.read_at) / RATE_ONE * estimate.copy_rate;
    return SATURATING_SUB(estimate.inherited, copied);
}
