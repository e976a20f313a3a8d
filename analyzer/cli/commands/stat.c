/* profinj stat: the totals and counters of a run, which it may make first. */
#include <string.h>
#include <sys/utsname.h>

#include "analyzer/analyses/measure/availability.h"
#include "analyzer/analyses/measure/caveats.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/launch/launch.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/output.h"
#include "analyzer/symbols/program.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/stat_table.h"

static uint64_t repeat = 1;
static const char *output_path;
static struct text_list pids;

static bool is_from_here(const struct profile *profile)
{
    struct utsname system;
    return !profile || (uname(&system) == 0 &&
                        strcmp(system.nodename, profile->processes[0].dump->header.host) == 0);
}

static void print_json(const char *command, const struct stat_report *report,
                       const struct table *table, const char *kind, const char *text,
                       const struct warnings *warnings)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_string(&json, "command", command);
    json_integer(&json, "runs", (int64_t)report->run_count);
    table_write_json(table, &json, "rows");
    json_string(&json, "kind", kind);
    json_string(&json, "text", text);
    warnings_write_json(warnings, &json);
    json_end_object(&json);
}

/* `profile` is that of the last run, or NULL. */
static int print(const struct arguments *arguments, struct profile *profile,
                 const struct figures *runs, size_t run_count)
{
    /* Only now, so that the program keeps its own standard output. */
    if (!output_redirect(output_path))
        return STATUS_BAD_INPUT;
    struct stat_report report = {runs, run_count,
                                 profile ? profile_observer(profile, &counters_observer) : NULL,
                                 is_from_here(profile)};
    const char *command = profile ? profile_first_process(profile)->command : arguments->program[0];
    struct figures mean = figures_mean(runs, run_count);
    struct run_verdict verdict = figures_judge(&mean);
    AUTO_FREE char *text = verdict_text(&verdict);
    struct warnings *warnings = profile ? &profile->warnings : &(struct warnings){0};
    if (profile)
        warnings_keep_for_totals(profile);
    AUTO_TABLE struct table table = {0};
    stat_fill_table(&report, arguments->format == FORMAT_TEXT, &table);
    if (arguments->format == FORMAT_JSON) {
        print_json(command, &report, &table, bottleneck_name(verdict.bottleneck), text, warnings);
    } else if (arguments->format == FORMAT_CSV) {
        table_print_csv(&table, stdout);
    } else {
        AUTO_FREE char *times = run_count > 1 ? xasprintf(" (%zu runs)", run_count) : xstrdup("");
        AUTO_FREE char *title = xasprintf("%s%s", command, times);
        terminal_print_title(stdout, title);
        putchar('\n');
        table_print_text(&table, stdout);
        putchar('\n');
        text_print_wrapped(stdout, text, 0, terminal_width(stdout));
    }
    warnings_print(warnings);
    return STATUS_OK;
}

static void set_unless_given(struct environment *environment, const char *name, const char *value)
{
    const char *given = environment_get(environment, name);
    if ((!given || !*given) && *value)
        environment_set(environment, name, value);
}

static void choose_settings(struct launch *launch)
{
    char available[sizeof STAT_COUNTERS + 1] = "";
    const char *list = STAT_COUNTERS;
    for (struct substring name; launch->settings.perf && event_list_next(&list, &name);) {
        struct event event;
        if (event_parse(name, &event) && !event_availability(&event).problem)
            stpcpy(stpcpy(strchr(available, '\0'), *available ? "," : ""), event.name);
    }
    set_unless_given(&launch->environment, SETTINGS_PREFIX "COUNTERS", available);
    /* The totals need no samples of faults or allocations, whose cost would be in them. */
    set_unless_given(&launch->environment, SETTINGS_PREFIX "MODE", "cpu");
}

/* Replaces `*profile` with that of a new run, or with NULL if that was not recorded. */
static int run_once(const struct arguments *arguments, struct launch *launch,
                    struct profile **profile, struct figures *figures)
{
    profile_destroy_indirect(profile);
    *profile = NULL;
    int status = launch_run(launch);
    if (status != STATUS_OK)
        return status;
    struct query query = {.paths = (const char *const *)&launch->run_directory, .path_count = 1};
    figures_prepare(&query);
    if (launch->run_directory)
        command_load(arguments, &query, profile);
    *figures = figures_of(*profile);
    figures_set_usage(figures, launch->child.elapsed_ns, &launch->child.usage);
    return STATUS_OK;
}

static int stat_program(struct arguments *arguments)
{
    if (arguments->operands.count || arguments->inputs.count || pids.count)
        return usage_error(arguments, "give either a run to read or a program to run, not both");
    AUTO_LAUNCH struct launch launch = {0};
    int status = launch_init(&launch, arguments);
    if (status != STATUS_OK)
        return status;
    if (repeat > 1 && launch.settings.run)
        return usage_error(arguments, "--repeat needs a run for each time; leave its name unset");
    choose_settings(&launch);

    AUTO_PROFILE struct profile *profile = NULL;
    AUTO_FREE struct figures *runs = NULL;
    size_t count = 0;
    size_t capacity = 0;
    do
        status = run_once(arguments, &launch, &profile, ARRAY_PUSH(runs, count, capacity));
    while (status == STATUS_OK && count < repeat && launch_exit_status(&launch) == 0);
    if (status == STATUS_OK && count < repeat)
        message_print("the program failed in run %zu, so it was not run again", count);
    if (status == STATUS_OK)
        status = print(arguments, profile, runs, count);
    /* The figures of a program that failed are kept too. */
    if (status == STATUS_OK && output_path)
        status = output_finish(status);
    return status == STATUS_OK ? launch_exit_status(&launch) : status;
}

static int run_stat(struct arguments *arguments)
{
    if (repeat == 0)
        return usage_error(arguments, "--repeat must be at least 1");
    if (arguments->program)
        return stat_program(arguments);
    bool has_setting = repeat > 1 || arguments->jit;
    for (size_t i = 0; i < settings_count; i++)
        has_setting |= arguments->settings[i] != NULL;
    if (has_setting)
        return usage_error(arguments, "these options need a program to run, after '--'");
    struct query query = arguments_query(arguments);
    query.filter.pids = (struct filter_words){pids.items, pids.count};
    figures_prepare(&query);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK) {
        if (arguments->operands.count && program_can_run(arguments->operands.items[0]))
            message_print("to run a program, put '--' before it: profinj stat -- CMD...");
        return status;
    }
    struct figures figures = figures_of(profile);
    return print(arguments, profile, &figures, 1);
}

const struct command command_stat = {
    .name = "stat",
    .operands = "[PATH... | -- CMD...]",
    .summary = "Show a run's totals and counters, and what kind of problem it has",
    .description = "With CMD it records that first, counts the hardware events that this machine "
                   "has, and ends as CMD does.",
    .groups = OPTIONS_PATHS | OPTIONS_FORMAT | OPTIONS_LAUNCH,
    .options =
        (const struct option_spec[]){
            {"repeat", "N", "Run CMD N times, and give the mean and the spread", OPTION_COUNT,
             &repeat, .letter = 'r'},
            {"output", "FILE", "Write the figures to FILE, apart from CMD's output", OPTION_TEXT,
             &output_path, .letter = 'o'},
            {"pid", "P", "Of a run, read only the processes with this id or name", OPTION_LIST,
             .target = &pids},
            {0},
        },
    .run = run_stat,
};
