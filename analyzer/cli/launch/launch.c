#include "analyzer/cli/launch/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/launch/jit_variables.h"
#include "analyzer/cli/launch/library.h"
#include "analyzer/cli/launch/program.h"
#include "analyzer/cli/launch/run_directory.h"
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
    free(problem.explanation);
    library_preload(environment, problem.forbids_preload ? NULL : library);
    return STATUS_OK;
}

void launch_deinit(struct launch *launch)
{
    environment_deinit(&launch->environment);
    free(launch->out);
    free(launch->run_directory);
}

/* Without a name, each child of an unprofiled program would begin a run of its own. */
static void name_run(struct launch *launch)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&now.tv_sec));
    AUTO_FREE char *name = xasprintf("%.64s-%s.%06ld-%d", basename(launch->program[0]), date,
                                     now.tv_nsec / 1000, (int)getpid());
    environment_set(&launch->environment, RUN_VARIABLE, name);
    launch->settings.run = environment_get(&launch->environment, RUN_VARIABLE);
}

int launch_run(struct launch *launch)
{
    free(launch->run_directory);
    launch->run_directory = NULL;
    if (launch->names_run)
        name_run(launch);
    int error = child_run(launch->program, &launch->environment, &launch->child);
    if (error)
        return refuse_program(launch->program[0], error);
    launch->run_directory = run_directory_find(launch->out, launch->settings.run, &launch->child);
    if (launch->run_directory)
        run_directory_tidy(launch->run_directory);
    return STATUS_OK;
}

int launch_exit_status(const struct launch *launch)
{
    int status = launch->child.wait_status;
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
