/* profinj doctor: checks what works on this machine, and says how to fix the rest. */
#include "analyzer/base/alloc.h"
#include "analyzer/cli/doctor/check_text.h"
#include "analyzer/cli/load.h"

/* Returns whether every essential check passed. */
static bool add_checks(struct table *table, const struct examination *examination)
{
    table_add_column(table, "name", "Check", COLUMN_LABEL);
    table_add_column(table, "ok", NULL, COLUMN_BOOL);
    table_add_column(table, NULL, "Result", COLUMN_LABEL);
    table_add_column(table, "text", "Details", COLUMN_NOTE);
    bool works = true;
    for (const struct check *check = checks; check->name; check++) {
        struct check_result result = check_run(check, examination);
        table_add_text(table, check->name);
        table_add_number(table, result.ok);
        table_add_text(table, result.ok ? "ok" : check->is_essential ? "FAILED" : "warning");
        table_add_text(table, result.text);
        free(result.text);
        works &= result.ok || !check->is_essential;
    }
    return works;
}

static void print_checks(const struct table *table, enum format format)
{
    if (format == FORMAT_JSON) {
        struct json json = {.out = stdout};
        json_begin_object(&json, NULL);
        table_write_json(table, &json, "checks");
        json_end_object(&json);
    } else if (format == FORMAT_CSV) {
        table_print_csv(table, stdout);
    } else {
        table_print_text(table, stdout);
    }
}

static int run_doctor(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    struct examination examination;
    examination_init(&examination, &query.symbols);
    AUTO_TABLE struct table table = {0};
    bool works = add_checks(&table, &examination);
    print_checks(&table, arguments->format);
    examination_deinit(&examination);
    return works ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Check what works on this machine, and say what to do about the rest",
    .description = "Profiles a built-in workload to prove stacks and lines. Also checks perf "
                   "events, the kernel's tick, the file system of PROFINJ_OUT, and debug symbols "
                   "for libc. The exit status is 1 if stacks or lines do not work.",
    .groups = OPTIONS_FORMAT | OPTIONS_SYMBOLS,
    .run = run_doctor,
};
