#include "analyzer/views/report/resident_table.h"

#include "analyzer/views/render/table.h"

/* A note says so when the parts were measured this far below the peak. */
static const double notable_gap = 0.05;

static const struct {
    const char *key;
    const char *title;
} parts[RESIDENT_PART_COUNT] = {
    [RESIDENT_HEAP] = {"heap_in_use", "heap in use"},
    [RESIDENT_ALLOCATOR] = {"held_by_allocator", "held by the allocator"},
    [RESIDENT_MAPPINGS] = {"mappings", "mappings"},
    [RESIDENT_FILES] = {"files", "files and code"},
    [RESIDENT_STACKS] = {"stacks", "stacks"},
    [RESIDENT_DATA] = {"static_data", "static data"},
    [RESIDENT_REST] = {"rest", "the rest"},
};

static void print_notes(const struct resident_peak *peak, FILE *out)
{
    uint64_t gap = peak->bytes - peak->seen_bytes;
    if ((double)gap > notable_gap * (double)peak->bytes)
        terminal_print_line(out, STYLE_DIM, "The rest includes %s that came and went unmeasured.",
                            readable_bytes((double)gap).text);
    if (!peak->has_rss_snapshot)
        terminal_print_line(out, STYLE_DIM,
                            "Only the heap and the files were measured; all else is in the rest.");
    if (peak->process->paused_ns)
        terminal_print_line(out, STYLE_DIM,
                            "Blocks from while recording was paused are in the allocator's part.");
    if (peak->process->dump->header.flags & DUMP_FORKED)
        terminal_print_line(out, STYLE_DIM,
                            "What it inherited at fork is in the allocator's part and the rest.");
}

void resident_table_print(const struct resident_peak *peak, FILE *out)
{
    if (!peak->process) {
        terminal_print_line(out, STYLE_PLAIN, "The resident size was not measured in this time.");
        return;
    }
    terminal_print_line(out, STYLE_BOLD, "Resident memory at its peak: %s in %s (pid %u), at %s",
                        readable_bytes((double)peak->bytes).text, peak->process->name,
                        peak->process->dump->header.pid, readable_ns((double)peak->seen_ns).text);
    AUTO_TABLE struct table table = {.headless = true, .indent = 2};
    table_add_column(&table, NULL, "Bytes", COLUMN_BYTES);
    table_add_column(&table, NULL, "Share", COLUMN_SHARE);
    table_add_column(&table, NULL, "Part", COLUMN_NOTE);
    for (size_t i = 0; i < RESIDENT_PART_COUNT; i++) {
        table_add_number(&table, (double)peak->parts[i]);
        table_add_number(&table, (double)peak->parts[i] / (double)peak->bytes);
        table_add_text(&table, parts[i].title);
    }
    table_print_text(&table, out);
    print_notes(peak, out);
}

void resident_table_write_json(const struct resident_peak *peak, struct json *json, const char *key)
{
    if (!peak->process) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_string(json, "process", peak->process->name);
    json_integer(json, "pid", peak->process->dump->header.pid);
    json_number(json, "peak", (double)peak->bytes);
    json_number(json, "measured", (double)peak->seen_bytes);
    json_number(json, "time_ns", (double)peak->seen_ns);
    json_begin_object(json, "parts");
    for (size_t i = 0; i < RESIDENT_PART_COUNT; i++)
        json_number(json, parts[i].key, (double)peak->parts[i]);
    json_end_object(json);
    json_end_object(json);
}
