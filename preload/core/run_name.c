#include "preload/core/run_name.h"

#include <errno.h>
#include <string.h>

#include "preload/core/clock.h"
#include "preload/core/process.h"
#include "preload/core/text.h"
#include "preload/core/variables.h"

enum {
    SECONDS_PER_DAY = 86400,
    MAX_PROGRAM_BYTES = 64,
};

/* Slurm also sets its variables for a batch script and for an interactive shell. */
static bool is_slurm_task(void)
{
    const char *kind = variable_get("ENVIRONMENT");
    bool is_batch_script = !variable_get("SLURM_STEP_ID") && kind && strcmp(kind, "BATCH") == 0;
    return variable_get("SLURM_PROCID") && !is_batch_script && !variable_get("SLURM_PTY_PORT");
}

static const char *mpi_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    const char *rank = NULL;
    for (size_t i = 0; !rank && i < COUNT_OF(names); i++)
        rank = variable_get(names[i]);
    return rank;
}

int run_rank(void)
{
    const char *rank = mpi_rank();
    if (!rank && is_slurm_task())
        rank = variable_get("SLURM_PROCID");
    if (!rank || *rank < '0' || *rank > '9')
        return -1;
    uint64_t number = text_take_number(&rank);
    return number <= INT_MAX ? (int)number : -1;
}

/* Open MPI's job numbers come round again, so the job's random key goes into the name too. */
static bool name_after_mpi_job(char name[NAME_MAX + 1])
{
    const char *job = variable_get("PMIX_NAMESPACE");
    if (!job)
        job = variable_get("OMPI_MCA_ess_base_jobid");
    if (!job || !mpi_rank())
        return false;
    const char *key = variable_get("OMPI_MCA_orte_precondition_transports");
    text_format(name, NAME_MAX + 1, "mpi-%lx", text_hash(text_hash(0, job), key ? key : ""));
    return true;
}

static bool name_after_slurm_step(char name[NAME_MAX + 1])
{
    const char *job = variable_get("SLURM_JOB_ID");
    if (!job || !is_slurm_task())
        return false;
    const char *step = variable_get("SLURM_STEP_ID");
    text_format(name, NAME_MAX + 1, "slurm-%s.%s", job, step ? step : "0");
    return true;
}

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && is_leap);
}

/* gmtime would take a lock and read the time zone's files. */
static void name_after_program(char name[NAME_MAX + 1])
{
    uint64_t now = clock_origin.realtime_ns / NS_PER_SECOND;
    unsigned second = now % SECONDS_PER_DAY;
    unsigned day = now / SECONDS_PER_DAY;
    unsigned year = 1970;
    unsigned month = 0;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        month = (month + 1) % 12;
        year += month == 0;
    }
    const char *program = program_invocation_short_name;
    program += strspn(program, ".-");
    text_format(name, NAME_MAX + 1, "%.*s-%u%02u%02u-%02u%02u%02u-%u", MAX_PROGRAM_BYTES,
                *program ? program : "run", year, month + 1, day + 1, second / 3600,
                second / 60 % 60, second % 60, process.pid);
}

void run_name_make(char name[NAME_MAX + 1])
{
    bool is_open_mpi = variable_get("OMPI_COMM_WORLD_RANK");
    if (!(is_open_mpi && name_after_mpi_job(name)) && !name_after_slurm_step(name) &&
        !name_after_mpi_job(name))
        name_after_program(name);
    for (char *letter = name; *letter; letter++) {
        if (*letter == '/' || (uint8_t)*letter <= ' ' || (uint8_t)*letter >= 0x7f)
            *letter = '_';
    }
}
