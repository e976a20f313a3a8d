#include "analyzer/views/report/command_line.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/text.h"
#include "preload/common/compiler.h"

#define GAP " ..."

enum {
    GAP_WIDTH = sizeof(GAP) - 1,
    LEAST_WORD_WIDTH = 6,
};

struct word_use {
    size_t commands;
    const struct profile_process *last;
};

struct word {
    const char *text;
    size_t commands;
    bool is_kept;
};

static char *whole_text(const struct profile_process *process)
{
    return text_escaped(process->title ? process->title : process->command);
}

static struct word_use *use_of(struct command_words *words, const struct profile_process *process,
                               const char *word)
{
    AUTO_FREE char *key = xasprintf("%s %s", process->name, word);
    uint32_t id = name_id(&words->ids, key);
    words->uses = array_reserve(words->uses, sizeof(*words->uses), id + 1, &words->capacity);
    return &words->uses[id];
}

void command_words_add(struct command_words *words, const struct profile_process *process)
{
    AUTO_FREE char *text = whole_text(process);
    char *rest;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        struct word_use *use = use_of(words, process, word);
        use->commands += use->last != process;
        use->last = process;
    }
}

void command_words_deinit(struct command_words *words)
{
    name_ids_deinit(&words->ids);
    free(words->uses);
}

static int compare_rarity(const void *left, const void *right)
{
    const struct word *a = *(const struct word *const *)left;
    const struct word *b = *(const struct word *const *)right;
    return a->commands != b->commands ? COMPARE(a->commands, b->commands) : COMPARE(a, b);
}

/* Keeps the rarest words that fit. `*cut` becomes the end of the rarest, if that is too long. */
static void choose_words(struct word *words, size_t count, size_t width, char **cut)
{
    AUTO_FREE struct word **order = xcalloc(count, sizeof(*order));
    for (size_t i = 1; i < count; i++)
        order[i - 1] = &words[i];
    qsort(order, count - 1, sizeof(*order), compare_rarity);
    size_t used = text_width(words[0].text) + GAP_WIDTH;
    for (size_t i = 0; i + 1 < count; i++) {
        struct word *word = order[i];
        size_t gaps = !word[-1].is_kept + (word + 1 < words + count && !word[1].is_kept);
        size_t others = used - GAP_WIDTH + gaps * GAP_WIDTH + 1;
        size_t room = SATURATING_SUB(width, others);
        if (i == 0 && room >= LEAST_WORD_WIDTH)
            word->text = *cut = text_fit(word->text, room, TEXT_CUT_START);
        word->is_kept = text_width(word->text) <= room;
        used = word->is_kept ? others + text_width(word->text) : used;
    }
}

char *command_line_fit(struct command_words *all, const struct profile_process *process,
                       size_t width)
{
    AUTO_FREE char *text = whole_text(process);
    if (text_width(text) <= width)
        return xstrdup(text);
    size_t size = strlen(text) + 1, count = 0;
    AUTO_FREE struct word *words = xcalloc(size, sizeof(*words));
    char *rest;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = (struct word){word, .commands = use_of(all, process, word)->commands};
    if (count == 0)
        return xstrdup("");
    words[0] = (struct word){path_base(words[0].text), .is_kept = true};
    AUTO_FREE char *cut = NULL;
    choose_words(words, count, width, &cut);

    AUTO_FREE char *joined = xmalloc(size + (count + 1) * GAP_WIDTH);
    char *end = stpcpy(joined, words[0].text);
    for (size_t i = 1; i < count; i++) {
        if (words[i].is_kept)
            end = stpcpy(stpcpy(end, " "), words[i].text);
        else if (words[i - 1].is_kept)
            end = stpcpy(end, GAP);
    }
    return text_fit(joined, width, TEXT_CUT_END);
}
