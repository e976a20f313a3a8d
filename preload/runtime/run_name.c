#include "preload/runtime/run_name.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "preload/dump/process.h"
#include "preload/sys/clock.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/env.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"

enum {
    SECONDS_PER_DAY = 86400,
    MAX_PROGRAM_BYTES = 64,
    MAX_WRAPPERS = 16, /* processes between a launcher and a rank */
};

/* Slurm also sets its variables for a batch script and for an interactive shell. */
static bool is_slurm_task(void)
{
    const char *kind = env_get("ENVIRONMENT");
    bool is_batch_script = !env_get("SLURM_STEP_ID") && kind && strcmp(kind, "BATCH") == 0;
    return env_get("SLURM_PROCID") && !is_batch_script && !env_get("SLURM_PTY_PORT");
}

static const char *mpi_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    const char *rank = NULL;
    for (size_t i = 0; !rank && i < COUNT_OF(names); i++)
        rank = env_get(names[i]);
    /* MPICH's mpiexec -pmi-port. */
    return !rank && env_get("PMI_PORT") ? env_get("PMI_ID") : rank;
}

int run_rank(void)
{
    const char *rank = mpi_rank();
    if (!rank && is_slurm_task())
        rank = env_get("SLURM_PROCID");
    if (!rank || *rank < '0' || *rank > '9')
        return -1;
    uint64_t number = text_take_number(&rank);
    return number <= INT_MAX ? (int)number : -1;
}

/* Open MPI reuses job numbers, so the job's random key goes into the name too. */
static bool name_after_mpi_job(char name[NAME_MAX + 1])
{
    const char *job = env_get("PMIX_NAMESPACE");
    if (!job)
        job = env_get("OMPI_MCA_ess_base_jobid");
    if (!job || !mpi_rank())
        return false;
    const char *key = env_get("OMPI_MCA_orte_precondition_transports");
    text_format(name, NAME_MAX + 1, "mpi-%lx", text_hash(text_hash(0, job), key ? key : ""));
    return true;
}

static bool name_after_slurm_step(char name[NAME_MAX + 1])
{
    const char *job = env_get("SLURM_JOB_ID");
    if (!job || !is_slurm_task())
        return false;
    const char *step = env_get("SLURM_STEP_ID");
    text_format(name, NAME_MAX + 1, "slurm-%s.%s", job, step ? step : "0");
    return true;
}

/* Reads the start of /proc/PID/NAME, ends it with a zero byte, and returns its length. */
static size_t read_proc(uint64_t pid, const char *name, char *buffer, size_t size)
{
    text_format(buffer, size, "/proc/%lu/%s", pid, name);
    uint64_t mask = signal_mask_block_all();
    size_t length = descriptors_read_file(buffer, buffer, size);
    signal_mask_restore(mask);
    return length;
}

/* 0 if it cannot be read. */
static uint64_t stat_field(uint64_t pid, enum stat_field field)
{
    char line[512];
    read_proc(pid, "stat", line, sizeof(line));
    return usage_stat_field(line, field);
}

/* A hash of mpiexec's HOST:PORT if this process is one of Hydra's proxies, or else 0. */
static uint64_t hydra_control_port(uint64_t pid)
{
    static const char option[] = "\0--control-port";
    char words[PATH_MAX];
    size_t length = read_proc(pid, "cmdline", words, sizeof(words));
    const char *found = memmem(words, length, option, sizeof(option));
    return found ? text_hash(1, found + sizeof(option)) : 0;
}

/* A pid is reused, but not with the same start time. */
static uint64_t hash_process(uint64_t hash, uint64_t pid)
{
    char text[48];
    text_format(text, sizeof(text), "%lu:%lu", pid, stat_field(pid, STAT_START_TIME));
    return text_hash(hash, text);
}

static uint64_t hash_variable(uint64_t hash, const char *name)
{
    const char *value = env_get(name);
    return text_hash(hash, value ? value : "");
}

/*
 * MPICH gives a rank no job id. Its launcher, Hydra, starts the ranks of each host from a proxy,
 * and all proxies of a job have mpiexec's port on their command line. A later job may get the same
 * port, so the proxy itself tells jobs apart where there is only one.
 */
static bool name_after_hydra_job(char name[NAME_MAX + 1])
{
    if (!mpi_rank())
        return false;
    uint64_t pid = SYSCALL(SYS_getppid);
    uint64_t job = 0;
    for (unsigned i = 0; pid > 1 && i < MAX_WRAPPERS && !(job = hydra_control_port(pid)); i++)
        pid = stat_field(pid, STAT_PARENT);
    if (!job)
        return false;
    const char *local = env_get("MPI_LOCALNRANKS"), *all = env_get("PMI_SIZE");
    if (local && all && strcmp(local, all) == 0)
        job = hash_process(job, pid);
    job = hash_variable(hash_variable(job, "SLURM_JOB_ID"), "PBS_JOBID");
    text_format(name, NAME_MAX + 1, "mpi-%lx", job);
    return true;
}

/* Any other PMI launcher is the process that made the rank's socket, or else the parent. */
static bool name_after_pmi_launcher(char name[NAME_MAX + 1])
{
    if (!env_get("PMI_RANK"))
        return false;
    const char *fd = env_get("PMI_FD");
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    if (fd)
        SYSCALL(SYS_getsockopt, text_take_number(&fd), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    uint64_t launcher = peer.pid ? peer.pid : SYSCALL(SYS_getppid);
    text_format(name, NAME_MAX + 1, "mpi-%lx", hash_process(0, launcher));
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
    bool is_open_mpi = env_get("OMPI_COMM_WORLD_RANK");
    if (!(is_open_mpi && name_after_mpi_job(name)) && !name_after_hydra_job(name) &&
        !name_after_slurm_step(name) && !name_after_mpi_job(name) && !name_after_pmi_launcher(name))
        name_after_program(name);
    for (char *letter = name; *letter; letter++) {
        if (*letter == '/' || (uint8_t)*letter <= ' ' || (uint8_t)*letter >= 0x7f)
            *letter = '_';
    }
}
