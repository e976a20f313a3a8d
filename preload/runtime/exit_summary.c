#include "preload/runtime/exit_summary.h"

#include <limits.h>
#include <string.h>

#include "preload/dump/directory.h"
#include "preload/dump/message.h"
#include "preload/dump/process.h"
#include "preload/runtime/environment.h"
#include "preload/sys/text.h"

/* The user's shell is still in the directory where the run began, unless an exec came between. */
static const char *short_path(void)
{
    const char *path = directory_path();
    const char *directory = environment_directory();
    size_t length = strlen(directory);
    bool is_below = length > 1 && strncmp(path, directory, length) == 0 && path[length] == '/' &&
                    path[length + 1] != '-';
    return is_below && dump_header->image == 0 ? path + length + 1 : path;
}

static void quote_for_shell(const char *word, char *quoted, size_t size)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    size_t length = text_format(quoted, size, "%s", quote);
    for (; *word; word++)
        length += text_format(quoted + length, size - length, "%.*s", *word == '\'' ? 4 : 1,
                              *word == '\'' ? "'\\''" : word);
    text_format(quoted + length, size - length, "%s", quote);
}

void exit_summary_print(void)
{
    if (!process.is_first || process.rank > 0 || !message_has_terminal())
        return;
    char path[PATH_MAX];
    quote_for_shell(short_path(), path, sizeof(path));
    message_send(MESSAGE_TERMINAL, "to read the profile, run: profinj report %s", path);
}
