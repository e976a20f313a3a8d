#include "analyzer/cli/launch/launch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/launch/jit_variables.h"
#include "analyzer/cli/launch/library.h"
#include "analyzer/cli/launch/module_receiver.h"
#include "analyzer/cli/launch/run_directory.h"
#include "analyzer/dump/exit_note.h"
#include "analyzer/symbols/program.h"
#include "analyzer/views/render/messages.h"

#define RUN_VARIABLE SETTINGS_PREFIX "RUN"

/* Inside a profiled shell, the name of the run is that shell's and not the user's. */
static void leave_outer_run(struct environment *environment)
{
    if (environment_get(environment, SETTINGS_ORIGIN))
        environment_set(environment, RUN_VARIABLE, NULL);
    environment_set(environment, SETTINGS_ORIGIN, NULL);
}

static void apply_settings(struct launch *launch, const char *const *options)
{
    settings_init(&launch->settings);
    for (size_t i = 0; i < settings_count; i++) {
        AUTO_FREE char *name = xasprintf(SETTINGS_PREFIX "%s", settings_table[i].name);
        if (options[i])
            environment_set(&launch->environment, name, options[i]);
        const char *value = environment_get(&launch->environment, name);
        /* The library itself reports a bad variable. */
        if (value)
            setting_parse(&settings_table[i], value, &launch->settings);
    }
    launch->out = path_expand_home(launch->settings.out);
    if (!launch->out)
        launch->out = xstrdup(setting_find("OUT", strlen("OUT"))->default_value);
}

/* Any word counts, so that `taskset 1 profinj report` can be profiled too. */
static bool mentions_profinj(char **words)
{
    while (*words && strcmp(basename(*words), "profinj") != 0)
        words++;
    return *words != NULL;
}

static int refuse_program(const char *name, int error)
{
    /* execvp also says EACCES for a directory of PATH that it could not search. */
    if (error == EACCES && program_is_missing(name))
        error = ENOENT;
    if (error == ENOENT && !strchr(name, '/') && access(name, F_OK) == 0)
        message_print("cannot run '%s': it is not in PATH; did you mean './%s'?", name, name);
    else if (error == ENOENT && !strchr(name, '/'))
        message_print("cannot run '%s': command not found%s", name,
                      strchr(name, ' ')   ? "; for a shell's command line, use sh -c '...'"
                      : strchr(name, '=') ? "; set variables before profinj, or use env"
                                          : "");
    else if (error == ENOENT && access(name, F_OK) == 0)
        message_print("cannot run '%s': its interpreter or loader is missing", name);
    else
        message_print("cannot run '%s': %s", name, strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int launch_init(struct launch *launch, const struct arguments *arguments)
{
    *launch = (struct launch){.program = arguments->program};
    if (!launch->program)
        return usage_error(arguments, "%s needs a program to run, after '--'",
                           arguments->command->name);
    AUTO_FREE char *library = library_find();
    if (!library)
        return STATUS_BAD_INPUT;

    struct environment *environment = &launch->environment;
    environment_init(environment);
    leave_outer_run(environment);
    environment_set(environment, SETTINGS_RECORD_SELF,
                    mentions_profinj(launch->program) ? "1" : NULL);
    if (arguments->jit)
        jit_variables_set(environment);
    apply_settings(launch, arguments->settings);

    struct preload_problem problem = program_check(launch->program[0]);
    if (problem.explanation && !launch->settings.quiet)
        message_print("%s", problem.explanation);
    launch->names_run = problem.explanation && !launch->settings.run;
    launch->problem = problem.explanation;
    library_preload(environment, problem.forbids_preload ? NULL : library);
    return STATUS_OK;
}

void launch_deinit(struct launch *launch)
{
    environment_deinit(&launch->environment);
    free(launch->out);
    free(launch->problem);
    free(launch->run_directory);
}

static char *make_run_name(const struct launch *launch)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&now.tv_sec));
    return xasprintf("%.64s-%s.%06ld-%d", basename(launch->program[0]), date, now.tv_nsec / 1000,
                     (int)getpid());
}

/* Without a name, each child of an unprofiled program would begin a run of its own. */
static void name_run(struct launch *launch)
{
    AUTO_FREE char *name = make_run_name(launch);
    environment_set(&launch->environment, RUN_VARIABLE, name);
    launch->settings.run = environment_get(&launch->environment, RUN_VARIABLE);
}

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * UINT64_C(1000);
}

/* If nothing was recorded, the note gets a run of its own, so that `report` can say so. */
static void write_exit_note(const struct launch *launch)
{
    const struct child *child = &launch->child;
    struct exit_note note = {
        .pid = child->pid,
        .wait_status = child->wait_status,
        .start_realtime_ns = child->start_realtime_ns,
        .elapsed_ns = child->elapsed_ns,
        .user_ns = ns_of(child->usage.ru_utime),
        .kernel_ns = ns_of(child->usage.ru_stime),
    };
    struct utsname system = {0};
    uname(&system);
    snprintf(note.host, sizeof(note.host), "%s", system.nodename);
    snprintf(note.program, sizeof(note.program), "%s", launch->program[0]);
    snprintf(note.problem, sizeof(note.problem), "%s", launch->problem ? launch->problem : "");
    AUTO_FREE char *name =
        launch->settings.run ? xstrdup(launch->settings.run) : make_run_name(launch);
    AUTO_FREE char *directory = launch->run_directory ? xstrdup(launch->run_directory)
                                                      : run_directory_create(launch->out, name);
    if (directory)
        exit_note_write(directory, &note);
}

int launch_run(struct launch *launch)
{
    free(launch->run_directory);
    launch->run_directory = NULL;
    if (launch->names_run)
        name_run(launch);
    struct module_receiver *receiver =
        launch->keeps_modules ? module_receiver_start(&launch->environment) : NULL;
    int error = child_run(launch->program, &launch->environment, &launch->child);
    module_receiver_stop(receiver);
    if (error)
        return refuse_program(launch->program[0], error);
    launch->run_directory = run_directory_find(launch->out, launch->settings.run, &launch->child);
    if (launch->run_directory)
        run_directory_tidy(launch->run_directory);
    write_exit_note(launch);
    return STATUS_OK;
}

int launch_exit_status(const struct launch *launch)
{
    int status = launch->child.wait_status;
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
