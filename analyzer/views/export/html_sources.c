#include "analyzer/views/export/html_sources.h"

#include <string.h>
#include <sys/param.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/annotate/source_file.h"

enum {
    CONTEXT_LINES = 25,
    LONGEST_LINE = 400, /* bytes */
    TAB_WIDTH = 4,
};

/* A site, by where it is. */
struct place {
    uint32_t file;
    uint32_t line;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* In order, and ended by one beyond all files. The caller frees the array. */
static struct place *sorted_places(struct page *page)
{
    struct place *places = xcalloc(page->tree.site_count + 1, sizeof(*places));
    size_t count = 0;
    for (size_t i = 0; i < page->tree.site_count; i++) {
        const struct frame *frame = page->tree.sites[i].frame;
        if (frame && frame->file && frame->line)
            places[count++] =
                (struct place){numbering_of(&page->file_numbers, frame->file), frame->line};
    }
    qsort(places, count, sizeof(*places), compare_places);
    places[count].file = UINT32_MAX;
    return places;
}

/* Tabs become spaces first, or they would be shown as "\t". */
static void write_line(struct json *json, size_t number, const char *text)
{
    char spaced[LONGEST_LINE + TAB_WIDTH];
    size_t length = 0;
    for (; *text && length < LONGEST_LINE; text++) {
        size_t repeats = *text == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
        memset(spaced + length, *text == '\t' ? ' ' : *text, repeats);
        length += repeats;
    }
    spaced[length] = '\0';
    json_begin_array(json, NULL);
    json_integer(json, NULL, (int64_t)number);
    json_escaped_string(json, NULL, spaced);
    json_end_array(json);
}

static void write_lines(struct json *json, const struct source_file *source,
                        const struct place *places, size_t count)
{
    json_begin_array(json, "lines");
    size_t next = 1;
    for (size_t i = 0; i < count; i++) {
        size_t line = places[i].line;
        next = line > CONTEXT_LINES ? MAX(next, line - CONTEXT_LINES) : next;
        for (; next <= MIN(line + CONTEXT_LINES, source->line_count); next++)
            write_line(json, next, source_file_line(source, next));
    }
    json_end_array(json);
}

static void write_text(struct json *json, struct symbols *symbols, const struct page_file *file,
                       const struct place *places, size_t count)
{
    struct source_file source;
    struct warnings warnings = {0};
    source_file_init(&source, symbols, file->module, file->path);
    source_file_warn(&source, file->module, &warnings);
    if (warnings.count > 0)
        json_escaped_string(json, "note", warnings.items[0].text);
    if (source.path)
        write_lines(json, &source, places, count);
    warnings_deinit(&warnings);
    source_file_deinit(&source);
}

void page_write_files(struct page *page, struct symbols *symbols)
{
    AUTO_FREE struct place *places = sorted_places(page);
    struct json *json = &page->json;
    json_begin_array(json, "files");
    for (size_t file = 0, end = 0; file < page->file_count; file++) {
        size_t start = end;
        while (places[end].file == file)
            end++;
        json_begin_object(json, NULL);
        json_escaped_string(json, "path", page->files[file].path);
        if (symbols && end > start)
            write_text(json, symbols, &page->files[file], places + start, end - start);
        else
            json_string(json, "note", "the text of this file was left out of the page");
        json_end_object(json);
    }
    json_end_array(json);
}
