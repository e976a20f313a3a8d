/* profinj annotate: cost beside source lines and instructions. */
#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/choose_function.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/annotate/listing_table.h"
#include "analyzer/views/calls/function_summary.h"
#include "analyzer/views/render/messages.h"
#include "preload/common/settings.h"

enum {
    TEXT_CONTEXT = 3
};

static const char *function_name;
static bool wants_asm;
static uint64_t context = NOT_GIVEN;

/* A name may hold a slash, as in `net/http.Get`; but with no run to read, it is a mistyped path. */
static bool is_path(const struct arguments *arguments, const char *word)
{
    bool has_run = arguments->operands.count + arguments->inputs.count > 1 ||
                   access(setting_find("OUT", strlen("OUT"))->default_value, F_OK) == 0;
    return access(word, F_OK) == 0 || (strpbrk(word, "/.") && !has_run);
}

static const char *take_function(struct arguments *arguments)
{
    if (function_name || arguments->operands.count == 0 ||
        is_path(arguments, arguments->operands.items[0]))
        return function_name;
    return arguments_take_operand(arguments);
}

/* For `profinj annotate main`, beside a program called main. */
static void suggest_function_option(const struct arguments *arguments)
{
    const char *word = arguments->operands.count > 0 ? arguments->operands.items[0] : "/";
    if (!strpbrk(word, "/.") && access(word, F_OK) == 0)
        message_print("'%s' exists, so it was taken as a path; for a function, use --function %s",
                      word, word);
}

/* Its `function` is NULL if no function has samples. */
static struct row find_hottest(const struct profile *profile, bool user_code)
{
    struct rows rows;
    rows_init(profile, profile->metric, &(struct rows_options){.user_code = user_code}, &rows);
    struct row hottest = {0};
    for (size_t i = 0; !hottest.function && i < rows.count; i++) {
        if (!rows.items[i].is_label && rows.items[i].self.value > 0)
            hottest = rows.items[i];
    }
    rows_deinit(&rows);
    return hottest;
}

static bool has_source(const struct profile *profile, const struct function *function)
{
    return function->file &&
           symbols_source_path(profile->symbols, function->module, function->file);
}

/* Nobody can change `memset`, or a script's libraries, so they give way to the user's caller. */
static int choose_hottest(struct profile *profile, struct function_choice *choice)
{
    struct row top = find_hottest(profile, false);
    const struct function *hottest = top.function;
    if (!hottest) {
        message_print("no function has samples of %s, so there is nothing to annotate",
                      metric_table[profile->metric].name);
        warnings_print(&profile->warnings);
        return STATUS_BAD_INPUT;
    }
    *choice = (struct function_choice){.function = hottest};
    if (wants_asm || !top.is_system)
        return STATUS_OK;
    const struct function *own = find_hottest(profile, true).function;
    if (!own || own == hottest || !has_source(profile, own))
        return STATUS_OK;
    if (own->module->is_script || own->module->is_generated) {
        choice->function = own;
    } else if (hottest->module->is_system && !has_source(profile, hottest)) {
        choice->function = own;
        warnings_add(&profile->warnings, "hottest-has-no-source",
                     "the hottest function, %s in %s, has no source here; this is the hottest of "
                     "the program's own, with the libraries that it calls",
                     symbols_short_name(profile->symbols, hottest), hottest->module->name);
    }
    return STATUS_OK;
}

static bool has_lines(const struct costs *costs)
{
    for (size_t i = 0; i < costs->lines.count; i++) {
        if (costs->lines.items[i].frame->line)
            return true;
    }
    return false;
}

static void add_rows(struct listing *listing, enum format format)
{
    const struct function *function = listing->choice->function;
    bool lacks_lines = !has_lines(&listing->costs);
    if (lacks_lines && (function->module->is_generated || function->module->is_script))
        warnings_add(&listing->profile->warnings, "no-lines", "the runtime gave no lines for %s",
                     symbols_short_name(listing->profile->symbols, function));
    else if (lacks_lines)
        symbols_warn_no_lines(listing->profile->symbols, function);
    if (wants_asm || (lacks_lines && format == FORMAT_TEXT))
        listing_add_instructions(listing);
    else
        listing_add_lines(listing);
}

static void print_listing(struct listing *listing, enum format format)
{
    const struct profile *profile = listing->profile;
    const struct cost *whole = &listing->costs.whole;
    struct function_summary summary = {listing->choice->function, whole->self,
                                       whole->totals[profile->metric]};
    AUTO_TABLE struct table table = {0};
    if (format == FORMAT_TEXT) {
        listing_fill_text(listing, &table);
        function_summary_print(&summary, profile);
        putchar('\n');
        table_print_text(&table, stdout);
    } else {
        listing_fill_data(listing, &table);
        function_summary_print_table(&summary, profile, &table, format);
    }
}

static int run_annotate(struct arguments *arguments)
{
    const char *name = take_function(arguments);
    struct query query = arguments_query(arguments);
    query.detail = DETAIL_RANKS;
    query.metrics |= COSTS_BESIDE;
    AUTO_PROFILE struct profile *profile = NULL;
    struct function_choice choice;
    int status = command_load(arguments, &query, &profile);
    if (status == STATUS_BAD_INPUT && !name)
        suggest_function_option(arguments);
    if (status == STATUS_OK)
        status = name ? function_choose(profile, name, &choice) : choose_hottest(profile, &choice);
    if (status != STATUS_OK)
        return status;

    uint64_t usual_context = arguments->format == FORMAT_TEXT ? TEXT_CONTEXT : 0;
    struct listing listing = {
        .profile = profile,
        .choice = &choice,
        .trim = arguments_rows_options(arguments, SIZE_MAX),
        .context = context == (uint64_t)NOT_GIVEN ? usual_context : context,
    };
    listing_init(&listing);
    add_rows(&listing, arguments->format);
    print_listing(&listing, arguments->format);
    warnings_print(&profile->warnings);
    listing_deinit(&listing);
    return STATUS_OK;
}

const struct command command_annotate = {
    .name = "annotate",
    .operands = "[FUNCTION] [PATH...]",
    .summary = "Show cost beside source lines, or beside instructions",
    .description =
        "Without FUNCTION it shows the hottest one; a word that names an existing path is a path. "
        "Self is a line's own cost, and the other columns include what it calls. With --asm, '=>' "
        "marks the instruction before one that was sampled often, which is usually the one that "
        "waited.\n" FUNCTION_CHOICE_HELP,
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"function", "FUNCTION", "The function, even if a file has its name", OPTION_TEXT,
             .target = &function_name},
            {"asm", NULL, "Show the instructions under their source lines", OPTION_FLAG,
             .target = &wants_asm},
            {"context", "N", "Cold rows around each hot one (default: 3 in text, else 0)",
             OPTION_COUNT, &context, .letter = 'C'},
            {0},
        },
    .run = run_annotate,
};
