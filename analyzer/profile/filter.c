/* Matches the values of filter options with functions, processes, threads and regions. */
#include <fnmatch.h>
#include <regex.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/profile/loader.h"

enum cached_match {
    MATCH_UNKNOWN,
    MATCH_YES,
    MATCH_NO,
};

struct patterns {
    const struct filter_words *words;
    regex_t *compiled;
    uint8_t *cached_matches; /* by function id */
    size_t cached_match_capacity;
};

/* As regcomp, but "operator[]", which is no regular expression, stands for itself. */
static int compile_pattern(const char *word, regex_t *compiled)
{
    const int flags = REG_EXTENDED | REG_NOSUB;
    int code = regcomp(compiled, word, flags);
    const char *brackets = strstr(word, "[]");
    if (code != REG_EBRACK || !brackets)
        return code;
    AUTO_FREE char *escaped = xasprintf("%.*s\\%s", (int)(brackets - word), word, brackets);
    return regcomp(compiled, escaped, flags);
}

static char *check_patterns(const char *option, const struct filter_words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        regex_t compiled;
        int code = compile_pattern(words->items[i], &compiled);
        if (code == 0) {
            regfree(&compiled);
            continue;
        }
        char reason[128];
        regerror(code, &compiled, reason, sizeof(reason));
        return xasprintf("%s '%s' is not a regular expression: %s", option, words->items[i],
                         reason);
    }
    return NULL;
}

char *filter_check(const struct filter *filter)
{
    if (filter->to_ns && filter->to_ns <= filter->from_ns)
        return xstrdup("--to must be later than --from");
    if (filter->slower_than_ns && filter->regions.count == 0)
        return xstrdup("--slower-than needs --region; `profinj regions` lists the names");
    char *error = check_patterns("--focus", &filter->focus);
    return error ? error : check_patterns("--ignore", &filter->ignore);
}

bool filter_is_set(const struct filter *filter)
{
    return filter->focus.count || filter->ignore.count || filter->threads.count ||
           filter->pids.count || filter->regions.count || filter->calls != FILTER_ALL_CALLS ||
           filter->from_ns || filter->to_ns || filter->from.kind > MOMENT_ELAPSED ||
           filter->to.kind || filter->last_ns;
}

struct patterns *patterns_create(const struct filter_words *words)
{
    if (words->count == 0)
        return NULL;
    struct patterns *patterns = xcalloc(1, sizeof(*patterns));
    patterns->words = words;
    patterns->compiled = xcalloc(words->count, sizeof(*patterns->compiled));
    for (size_t i = 0; i < words->count; i++) {
        if (compile_pattern(words->items[i], &patterns->compiled[i]) != 0)
            alloc_fail();
    }
    return patterns;
}

void patterns_destroy(struct patterns *patterns)
{
    if (!patterns)
        return;
    for (size_t i = 0; i < patterns->words->count; i++)
        regfree(&patterns->compiled[i]);
    free(patterns->compiled);
    free(patterns->cached_matches);
    free(patterns);
}

/* "ns::sum" of "ns::sum(int) const", so that ^ns::sum$ matches it. */
static char *without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return xstrndup(name, at - name);
    }
    return xstrdup(name);
}

/* Read as a regular expression, "[truncated]" would match nearly every name. */
static bool is_label(const char *word)
{
    return fnmatch("\\[[a-z][a-z][a-z]*]", word, 0) == 0 && !strpbrk(word + 1, "[-");
}

static bool any_pattern_matches(const struct patterns *patterns, const char *name)
{
    AUTO_FREE char *bare = without_parameters(name);
    for (size_t i = 0; i < patterns->words->count; i++) {
        const char *word = patterns->words->items[i];
        const regex_t *compiled = &patterns->compiled[i];
        if (strcmp(word, name) == 0 || strcmp(word, bare) == 0)
            return true;
        if (!is_label(word) &&
            (regexec(compiled, name, 0, NULL, 0) == 0 || regexec(compiled, bare, 0, NULL, 0) == 0))
            return true;
    }
    return false;
}

/* An OpenMP region also answers to the name that gcc gives it, which perf and nm show. */
static bool matches_function(const struct patterns *patterns, const struct function *function)
{
    if (any_pattern_matches(patterns, function->name))
        return true;
    size_t length = function_owner_length(function);
    if (!function->name[length])
        return false;
    AUTO_FREE char *outlined = xasprintf("%.*s._omp_fn.0", (int)length, function->name);
    return any_pattern_matches(patterns, outlined);
}

bool patterns_match(struct patterns *patterns, const struct function *function)
{
    patterns->cached_matches = array_reserve(patterns->cached_matches, 1, function->id + 1,
                                             &patterns->cached_match_capacity);
    uint8_t *cached_match = &patterns->cached_matches[function->id];
    if (*cached_match == MATCH_UNKNOWN)
        *cached_match = matches_function(patterns, function) ? MATCH_YES : MATCH_NO;
    return *cached_match == MATCH_YES;
}

static bool matches_name(const struct filter_words *words, const char *name)
{
    for (size_t i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], name) == 0 || fnmatch(words->items[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* Also in a list with commas, as `pgrep -d,` prints. */
static bool matches_number(const struct filter_words *words, uint32_t number)
{
    for (size_t i = 0; i < words->count; i++) {
        char *end;
        for (const char *next = words->items[i];; next = end + 1) {
            unsigned long long value = strtoull(next, &end, 10);
            if (end != next && value == number && (*end == ',' || *end == '\0'))
                return true;
            if (*end != ',')
                break;
        }
    }
    return false;
}

bool filter_selects_process(const struct filter *filter, const struct profile_process *process)
{
    const struct filter_words *words = &filter->pids;
    const struct dump_text *command = dump_text(process->dump, DUMP_TEXT_COMMAND);
    return words->count == 0 || matches_number(words, process->dump->header.pid) ||
           matches_name(words, process->name) || matches_name(words, process->program) ||
           (command && matches_name(words, path_base(command->text)));
}

bool filter_selects_thread(const struct filter *filter, const struct profile_thread *thread)
{
    const struct filter_words *words = &filter->threads;
    for (size_t i = 0; i < words->count; i++) {
        if (thread->is_main && strcmp(words->items[i], "main") == 0)
            return true;
    }
    return words->count == 0 || matches_number(words, thread->facts->tid) ||
           matches_name(words, thread->name);
}

bool filter_names_region(const struct filter *filter, const char *name)
{
    return matches_name(&filter->regions, name);
}
