#include "preload/sources/status/title.h"

#include <string.h>

#include "preload/sys/memory_reader.h"
#include "preload/sys/text.h"

enum {
    TITLE_BYTES = 128,
    /* Some servers change their title for each request. One more is written at the end. */
    MAX_TITLES = 16,
};

static uintptr_t address;
static uint64_t original_hash;
static _Atomic uint64_t written_hash;
static _Atomic unsigned written_count;

void title_watch(const char *first_argument)
{
    char text[TITLE_BYTES];
    text_format(text, sizeof(text), "%s", first_argument);
    original_hash = text_hash(1, text);
    address = (uintptr_t)first_argument;
}

void title_start(void)
{
    written_hash = 0;
    written_count = 0;
}

void title_record(struct writer *writer, bool is_last)
{
    if (!address || written_count >= (unsigned)MAX_TITLES + is_last)
        return;
    char text[TITLE_BYTES];
    struct memory_reader reader;
    memory_reader_init(&reader);
    reader.pages_stay_mapped = true; /* they are of the initial stack */
    text[memory_reader_copy(&reader, address, sizeof(text) - 1, text)] = '\0';
    uint64_t hash = text_hash(1, text);
    if (!*text || hash == original_hash || atomic_exchange(&written_hash, hash) == hash)
        return;
    written_count++;
    WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_TITLE, .text = {text, strlen(text)});
}
