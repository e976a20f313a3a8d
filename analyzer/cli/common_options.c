/* The options that mean the same in every command that takes them. */
#include <ctype.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/arguments.h"
#include "analyzer/profile/rows.h"
#include "preload/common/quantity.h"
#include "preload/common/settings.h"

static const char *metric_choice(size_t index)
{
    return index < METRIC_COUNT ? metric_table[index].name : NULL;
}

static const char *key_choice(size_t index)
{
    return index < ROW_KEY_COUNT ? row_key_names[index] : NULL;
}

static const char *format_choice(size_t index)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv", NULL};
    return names[index];
}

static const char *sort_choice(size_t index)
{
    static const char *const names[] = {[SORT_SELF] = "self", [SORT_TOTAL] = "total", NULL};
    return names[index];
}

static const char *frames_choice(size_t index)
{
    static const char *const names[] = {
        [FRAMES_MIXED] = "mixed", [FRAMES_SCRIPT] = "script", [FRAMES_NATIVE] = "native", NULL};
    return names[index];
}

static const char *wrappers_choice(size_t index)
{
    static const char *const names[] = {[WRAPPERS_SKIP] = "skip", [WRAPPERS_KEEP] = "keep", NULL};
    return names[index];
}

static char *check_source_map(const char *value)
{
    return strchr(value, '=') ? NULL : xstrdup("expected OLD=NEW, two directories");
}

static char *check_not_zero(const char *value)
{
    uint64_t ns;
    return quantity_parse_time(value, &ns) && ns == 0 ? xstrdup("expected a time above 0") : NULL;
}

static void add_option(struct arguments *arguments, struct option_spec option)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].name, option.name) == 0)
            return;
        if (arguments->options[i].letter == option.letter)
            option.letter = '\0';
    }
    *ARRAY_PUSH(arguments->options, arguments->option_count, arguments->option_capacity) = option;
}

static void add_common_options(struct arguments *a)
{
    const struct {
        enum option_group group;
        struct option_spec option;
    } table[] = {
        {OPTIONS_PATHS,
         {"input", "PATH", "A dump, a run, or a directory of runs (default: profinj.data)",
          OPTION_LIST, &a->inputs, .letter = 'i'}},
        {OPTIONS_METRIC,
         {"metric", "METRIC", "What to count (default: cpu, or else the first that was recorded)",
          OPTION_CHOICE, &a->metric, .letter = 'm', .choice = metric_choice}},
        {OPTIONS_BY,
         {"by", "KEY", "What a row stands for (default: function)", OPTION_CHOICE, &a->by,
          .choice = key_choice}},
        {OPTIONS_FORMAT,
         {"format", "FORMAT", "How to print (default: text)", OPTION_CHOICE, &a->format,
          .letter = 'f', .choice = format_choice}},
        {OPTIONS_OUTPUT,
         {"output", "FILE", "Write to FILE, not to standard output", OPTION_TEXT, &a->output,
          .letter = 'o'}},
        {OPTIONS_TRIM,
         {"top", "N", "Show at most N rows; 0 shows all, as JSON and CSV do by default",
          OPTION_COUNT, &a->top, .letter = 'n'}},
        {OPTIONS_TRIM,
         {"min-percent", "P", "Leave out rows below P percent of the total", OPTION_PERCENT,
          .target = &a->min_percent}},
        {OPTIONS_TRIM,
         {"min-samples", "N", "Leave out rows with fewer than N samples", OPTION_COUNT,
          .target = &a->min_samples}},
        {OPTIONS_SORT,
         {"sort", "ORDER", "Order by a row's own cost, or with what it calls", OPTION_CHOICE,
          &a->sort, .choice = sort_choice}},
        {OPTIONS_FILTER,
         {"focus", "RE", "Keep only stacks with a function that matches", OPTION_LIST,
          .target = &a->focus}},
        {OPTIONS_FILTER,
         {"ignore", "RE", "Drop stacks with a function that matches", OPTION_LIST,
          .target = &a->ignore}},
        {OPTIONS_FILTER,
         {"thread", "THREAD", "Keep only this thread, by id, by name with * and ?, or 'main'",
          OPTION_LIST, .target = &a->threads}},
        {OPTIONS_FILTER,
         {"pid", "PID", "Keep only this process, by id or by its program's name", OPTION_LIST,
          .target = &a->pids}},
        {OPTIONS_FILTER,
         {"region", "NAME", "Keep only what happened inside this marked region", OPTION_LIST,
          .target = &a->regions}},
        {OPTIONS_FILTER,
         {"first-call", NULL, "Keep only the first call of --region, or of the innermost region",
          OPTION_FLAG, .target = &a->first_call}},
        {OPTIONS_FILTER,
         {"later-calls", NULL, "Keep only the calls after that one", OPTION_FLAG,
          .target = &a->later_calls}},
        {OPTIONS_FILTER,
         {"slower-than", "TIME", "Keep only the calls of --region that took longer", OPTION_TIME,
          &a->slower_than_ns, .check = check_not_zero}},
        {OPTIONS_FILTER,
         {"from", "TIME", "Begin this long after the start of the run, or at a clock time",
          OPTION_MOMENT, .target = &a->from}},
        {OPTIONS_FILTER,
         {"to", "TIME", "End this long after the start of the run, or at a clock time",
          OPTION_MOMENT, .target = &a->to}},
        {OPTIONS_FILTER,
         {"last", "TIME", "Keep only this much time before the end, or before --to", OPTION_TIME,
          &a->last_ns, .check = check_not_zero}},
        {OPTIONS_FRAMES,
         {"user-code", NULL,
          "Charge each sample to its innermost frame outside system libraries and headers",
          OPTION_FLAG, .target = &a->user_code}},
        {OPTIONS_FRAMES,
         {"frames", "KIND", "Which frames of a script and its interpreter to show (default: mixed)",
          OPTION_CHOICE, &a->frames, .choice = frames_choice}},
        {OPTIONS_FRAMES,
         {"no-inline", NULL, "Fold inlined frames into their function", OPTION_FLAG,
          .target = &a->no_inline}},
        {OPTIONS_FRAMES,
         {"merge-templates", NULL, "Fold a template's instances into one function", OPTION_FLAG,
          .target = &a->merge_templates}},
        {OPTIONS_WRAPPERS,
         {"wrappers", "WHAT",
          "What to do with xmalloc and the like (default: skip in text, else keep)", OPTION_CHOICE,
          &a->wrappers, .choice = wrappers_choice}},
        {OPTIONS_SYMBOLS,
         {"debug-dir", "DIR", "Also look here for binaries and debug files", OPTION_LIST,
          .target = &a->debug_dirs}},
        {OPTIONS_SYMBOLS,
         {"sysroot", "DIR", "Look for the recorded paths under DIR", OPTION_TEXT,
          .target = &a->sysroot}},
        {OPTIONS_SYMBOLS,
         {"source-map", "OLD=NEW", "Look for source files under NEW, not OLD", OPTION_LIST,
          &a->source_maps, .check = check_source_map}},
        {OPTIONS_SYMBOLS,
         {"debuginfod", NULL, "Ask the servers in DEBUGINFOD_URLS for debug files", OPTION_FLAG,
          .target = &a->debuginfod}},
        {OPTIONS_LAUNCH,
         {"jit", NULL, "Have Node, Java, Python, Julia and others name the code that they generate",
          OPTION_FLAG, .target = &a->jit}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        if (a->command->groups & table[i].group)
            add_option(a, table[i].option);
    }
}

/* PROFINJ_MAX_SIZE becomes --max-size. */
static void add_setting_option(struct arguments *arguments, size_t index)
{
    const struct setting *setting = &settings_table[index];
    char *name = arguments->setting_names[index] = xstrdup(setting->name);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    bool has_letter = strcmp(name, "out") == 0 || strcmp(name, "quiet") == 0;
    add_option(arguments,
               (struct option_spec){name, setting->placeholder, setting->help, OPTION_SETTING,
                                    &arguments->settings[index],
                                    .letter = has_letter ? name[0] : '\0', .setting = setting});
}

void arguments_init(struct arguments *arguments, const struct command *command)
{
    *arguments = (struct arguments){
        .command = command,
        .metric = NOT_GIVEN,
        .by = NOT_GIVEN,
        .sort = NOT_GIVEN,
        .wrappers = NOT_GIVEN,
        .top = NOT_GIVEN,
        .min_percent = NOT_GIVEN,
        .settings = xcalloc(settings_count, sizeof(*arguments->settings)),
        .setting_names = xcalloc(settings_count, sizeof(*arguments->setting_names)),
    };
    for (const struct option_spec *own = command->options; own && own->name; own++)
        add_option(arguments, *own);
    arguments->own_option_count = arguments->option_count;
    add_common_options(arguments);
    for (size_t i = 0; command->groups & OPTIONS_LAUNCH && i < settings_count; i++)
        add_setting_option(arguments, i);
    add_option(arguments, (struct option_spec){"help", NULL, "Show this help", OPTION_FLAG,
                                               &arguments->help, .letter = 'h'});
}

void arguments_deinit(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (arguments->options[i].type == OPTION_LIST)
            text_list_deinit(arguments->options[i].target);
    }
    for (size_t i = 0; i < settings_count; i++)
        free(arguments->setting_names[i]);
    for (size_t i = 0; i < arguments->expanded_count; i++)
        free(arguments->expanded[i]);
    free(arguments->expanded);
    text_list_deinit(&arguments->operands);
    text_list_deinit(&arguments->paths);
    free(arguments->setting_names);
    free(arguments->settings);
    free(arguments->options);
}
