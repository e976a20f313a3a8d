#include "analyzer/analyses/diagnose/finding.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/terminal.h"

enum {
    TEXT_WIDTH = 100,
    INDENT = 3,
};

struct finding *findings_add(struct findings *findings, const char *kind, const struct frame *frame,
                             double share, const char *share_of)
{
    struct finding *finding = ARRAY_PUSH(findings->items, findings->count, findings->capacity);
    *finding = (struct finding){
        .kind = kind,
        .frame = frame,
        .share = fmin(share, 1),
        .share_of = share_of,
        .text = xstrdup(""),
        .advice = "",
    };
    return finding;
}

bool findings_have(const struct findings *findings, const char *kind, const struct frame *frame)
{
    for (size_t i = 0; i < findings->count; i++)
        if (strcmp(findings->items[i].kind, kind) == 0 &&
            (!frame || frame_same_line(findings->items[i].frame, frame)))
            return true;
    return false;
}

void findings_trim(struct findings *findings, double min_share)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->share >= min_share) {
            findings->items[kept++] = *finding;
            continue;
        }
        free(finding->text);
        for (size_t k = 0; k < finding->evidence_count; k++)
            free(finding->evidence[k].text);
    }
    findings->count = kept;
}

void findings_deinit(struct findings *findings)
{
    findings_trim(findings, INFINITY);
    free(findings->items);
    *findings = (struct findings){0};
}

void finding_say(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *more = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *before = finding->text;
    finding->text = xasprintf("%s%s", before, more);
}

void finding_note(struct finding *finding, const char *key, double number)
{
    assert(finding->evidence_count < FINDING_MAX_EVIDENCE);
    finding->evidence[finding->evidence_count++] = (struct evidence){key, NULL, number};
}

void finding_note_text(struct finding *finding, const char *key, const char *text)
{
    finding_note(finding, key, NAN);
    finding->evidence[finding->evidence_count - 1].text = text ? xstrdup(text) : NULL;
}

double frame_line_number(const struct frame *frame)
{
    return frame && frame->line ? frame->line : NAN;
}

void finding_note_site(struct finding *finding, const struct frame *site)
{
    finding_note_text(finding, "site_file", site ? site->file : NULL);
    finding_note(finding, "site_line", frame_line_number(site));
    finding_note_text(finding, "site_function", site ? site->function->name : NULL);
}

char *frame_place(const struct profile *profile, const struct frame *frame)
{
    if (frame->file && frame->line)
        return xasprintf("%s:%u", path_base(frame->file), frame->line);
    return xstrdup(symbols_short_name(profile->symbols, frame->function));
}

char *finding_title(const struct profile *profile, const struct finding *finding)
{
    const struct frame *frame = finding->frame;
    AUTO_FREE char *cost = xasprintf("%.0f%% of %s", 100 * finding->share, finding->share_of);
    if (!frame)
        return xasprintf("[unknown line]  %s", cost);
    AUTO_FREE char *place = frame->file && frame->line ? frame_place(profile, frame)
                                                       : xstrdup(frame->function->module->name);
    return xasprintf("%s  %s  %s", place, symbols_short_name(profile->symbols, frame->function),
                     cost);
}

static void print_paragraph(FILE *out, const char *text)
{
    size_t width = terminal_width(out);
    fprintf(out, "%*s", INDENT, "");
    text_print_wrapped(out, text, INDENT, width < TEXT_WIDTH ? width : TEXT_WIDTH);
}

void findings_print(const struct profile *profile, const struct findings *findings, size_t count,
                    FILE *out)
{
    for (size_t i = 0; i < count && i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        AUTO_FREE char *title = finding_title(profile, finding);
        if (i > 0)
            fputc('\n', out);
        terminal_print_line(out, STYLE_BOLD, "%zu. %s  (%s)", i + 1, title, finding->kind);
        print_paragraph(out, finding->text);
        print_paragraph(out, finding->advice);
    }
}

static void write_finding(const struct finding *finding, struct json *json)
{
    const struct frame *frame = finding->frame;
    AUTO_FREE char *text = xasprintf("%s %s", finding->text, finding->advice);
    json_begin_object(json, NULL);
    json_string(json, "kind", finding->kind);
    json_string(json, "file", frame ? frame->file : NULL);
    json_number(json, "line", frame_line_number(frame));
    json_string(json, "function", frame ? frame->function->name : NULL);
    json_string(json, "module", frame ? frame->function->module->name : NULL);
    json_number(json, "share", finding->share);
    json_string(json, "share_of", finding->share_of);
    for (size_t i = 0; i < finding->evidence_count; i++) {
        const struct evidence *evidence = &finding->evidence[i];
        if (evidence->text)
            json_string(json, evidence->key, evidence->text);
        else
            json_number(json, evidence->key, evidence->number);
    }
    json_string(json, "text", text);
    json_string(json, "advice", finding->advice);
    json_end_object(json);
}

void findings_write_json(const struct findings *findings, size_t count, struct json *json)
{
    json_begin_array(json, "findings");
    for (size_t i = 0; i < count && i < findings->count; i++)
        write_finding(&findings->items[i], json);
    json_end_array(json);
}
