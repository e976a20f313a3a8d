/* A flame graph as a picture, root at the top. Opened in a browser, it zooms and searches. */
#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/export/assets.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/stack_tree.h"

/* In pixels. page/picture.js draws the same boxes again when it zooms. */
enum {
    GRAPH_WIDTH = 1200,
    MARGIN = 12,
    HEAD_HEIGHT = 58,
    ROW_HEIGHT = 18,
    LABEL_PADDING = 4,
    SHORTEST_LABEL = 5, /* characters */
    NOTE_LENGTH = 160,
};
static const double character_width = 7.25;
static const double narrowest_box = 0.1;

struct box {
    struct change total;
    double left; /* in the metric's unit */
    double used; /* by the children placed so far */
    uint32_t depth;
};

struct picture {
    FILE *out;
    enum metric metric;
    struct stack_tree tree;
    struct box *boxes; /* for each node */
    uint32_t *shown;   /* nodes; a parent comes before its children */
    size_t shown_count;
    uint32_t row_count;
};

static double value_of(const struct picture *picture, enum merged_id node)
{
    return picture->boxes[node].total.sides[AFTER].value;
}

static double share_of(const struct picture *picture, double value)
{
    return value_of(picture, 0) > 0 ? value / value_of(picture, 0) : 0;
}

static void add_totals(struct picture *picture, enum side side)
{
    const struct stack_tree *tree = &picture->tree;
    AUTO_FREE struct weight *weights = stack_tree_self(tree, side, picture->metric);
    for (size_t node = tree->merged.count; node-- > 0;) {
        picture->boxes[node].total.sides[side] = weights[node];
        if (node > 0)
            weight_add(&weights[tree->merged.nodes[node].parent], weights[node]);
    }
}

/* By parent, and then the widest first. */
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct picture *picture = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    if (picture->tree.merged.nodes[a].parent != picture->tree.merged.nodes[b].parent)
        return picture->tree.merged.nodes[a].parent < picture->tree.merged.nodes[b].parent ? -1 : 1;
    if (value_of(picture, a) != value_of(picture, b))
        return value_of(picture, a) > value_of(picture, b) ? -1 : 1;
    return (a > b) - (a < b);
}

static void lay_out(struct picture *picture)
{
    for (enum merged_id node = 1; node < picture->tree.merged.count; node++) {
        if (share_of(picture, value_of(picture, node)) * GRAPH_WIDTH >= narrowest_box)
            picture->shown[picture->shown_count++] = node;
    }
    qsort_r(picture->shown, picture->shown_count, sizeof(*picture->shown), compare_nodes, picture);
    picture->row_count = 1;
    for (size_t i = 0; i < picture->shown_count; i++) {
        enum merged_id node = picture->shown[i];
        struct box *box = &picture->boxes[node];
        struct box *parent = &picture->boxes[picture->tree.merged.nodes[node].parent];
        box->depth = parent->depth + 1;
        box->left = parent->left + parent->used;
        parent->used += value_of(picture, node);
        if (box->depth >= picture->row_count)
            picture->row_count = box->depth + 1;
    }
}

/* Writes text as XML, cut to a number of characters. */
static void write_text(FILE *out, const char *text, size_t room)
{
    AUTO_FREE char *escaped = text_escaped(text);
    AUTO_FREE char *fitted = text_fit(escaped, room, TEXT_CUT_END);
    for (const char *rest = fitted; *rest;) {
        uint32_t character;
        size_t length = utf8_decode(rest, &character);
        if (character == 0xfffe || character == 0xffff) /* XML has no way to spell these */
            fprintf(out, "\\u%04x", character);
        else if (character < 0x80 && strchr("&<>\"'", (int)character))
            fprintf(out, "&#%u;", character);
        else
            fwrite(rest, 1, length, out);
        rest += length;
    }
}

/* A colour part of the way from one to another. */
static uint32_t blend(const uint32_t ends[2], double part)
{
    uint32_t colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double channel = (ends[0] >> shift & 0xff) * (1 - part) + (ends[1] >> shift & 0xff) * part;
        colour |= (uint32_t)lround(channel) << shift;
    }
    return colour;
}

static uint32_t colour_of_change(const struct change *change)
{
    static const uint32_t grew[] = {0xfbd3d0, 0xf25f55};
    static const uint32_t shrank[] = {0xd0e4fb, 0x559ef2};
    if (!change_is_significant(change))
        return 0xdcdfe5;
    double larger = fmax(change->sides[BEFORE].value, change->sides[AFTER].value);
    return blend(change_amount(change) > 0 ? grew : shrank,
                 sqrt(fabs(change_amount(change)) / larger));
}

/* The kind of code picks the family, and the name a shade that tells neighbours apart. */
static uint32_t colour_of_function(const struct tree_function *function)
{
    static const uint32_t families[CODE_KIND_COUNT][2] = {
        [CODE_USER] = {0xf9a07e, 0xfadb7c},      [CODE_SYSTEM] = {0x9ccbe6, 0xaabbe8},
        [CODE_GENERATED] = {0xaadda0, 0x9cdcc0}, [CODE_NONE] = {0xc6cad1, 0xc6cad1},
        [CODE_STATE] = {0xb4aed4, 0xbdb4d8},
    };
    const unsigned shades = 1009;
    unsigned hash = 0;
    for (const char *c = function->short_name; *c; c++)
        hash = (hash * 31 + (unsigned char)*c) % shades;
    return blend(families[function->kind], (double)hash / shades);
}

static void write_figures(const struct picture *picture, enum merged_id node)
{
    const struct change *total = &picture->boxes[node].total;
    struct readable value =
        readable_in_unit(metric_table[picture->metric].unit, value_of(picture, node));
    if (!picture->tree.profiles[BEFORE]) {
        fprintf(picture->out, "%s, %s", value.text,
                readable_share(share_of(picture, value_of(picture, node))).text);
        return;
    }
    AUTO_FREE char *change = export_change_text(total);
    fprintf(picture->out, "%s → %s, %s",
            readable_in_unit(metric_table[picture->metric].unit, total->sides[BEFORE].value).text,
            value.text, change);
}

static void write_box(const struct picture *picture, enum merged_id node)
{
    static const struct tree_function root = {
        .name = "all", .short_name = "all", .kind = CODE_NONE};
    const struct stack_tree *tree = &picture->tree;
    const struct tree_function *function =
        node ? &tree->functions[tree->sites[tree->merged.nodes[node].key].function] : &root;
    const struct box *box = &picture->boxes[node];
    double left = GRAPH_WIDTH * share_of(picture, box->left);
    double width = node ? GRAPH_WIDTH * share_of(picture, value_of(picture, node)) : GRAPH_WIDTH;
    double room = (width - 2 * LABEL_PADDING) / character_width;
    FILE *out = picture->out;

    fputs("<g data-name=\"", out);
    write_text(out, function->short_name, SIZE_MAX);
    fputs("\"><title>", out);
    write_text(out, function->name, SIZE_MAX);
    fputs(" (", out);
    write_figures(picture, node);
    fprintf(
        out,
        ")</title><rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
        left, box->depth * ROW_HEIGHT, width, ROW_HEIGHT - 1,
        tree->profiles[BEFORE] ? colour_of_change(&box->total) : colour_of_function(function));
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", left + LABEL_PADDING,
            (box->depth + 1) * ROW_HEIGHT - 5);
    if (room >= SHORTEST_LABEL)
        write_text(out, function->short_name, (size_t)room);
    fputs("</text></g>\n", out);
}

static void write_head(const struct picture *picture)
{
    const struct profile_process *process = profile_first_process(picture->tree.profiles[AFTER]);
    FILE *out = picture->out;
    fprintf(out, "<text id=\"title\" x=\"%d\" y=\"26\">", MARGIN);
    write_text(out, process->name, NOTE_LENGTH / 4);
    fprintf(out, ": %s, ", metric_table[picture->metric].title);
    if (picture->tree.profiles[BEFORE])
        write_figures(picture, 0);
    else
        fputs(readable_in_unit(metric_table[picture->metric].unit, value_of(picture, 0)).text, out);
    fprintf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"46\">", MARGIN);
    write_text(out,
               picture->tree.profiles[BEFORE] ? "Red grew, blue shrank, and grey is within "
                                                "sampling error. Widths are from the second run."
                                              : process->command,
               NOTE_LENGTH);
    fprintf(out, "</text>\n<text id=\"search\" x=\"%d\" y=\"26\"/>\n", MARGIN + GRAPH_WIDTH);
}

static void write_picture(const struct picture *picture, const struct warnings *warnings)
{
    FILE *out = picture->out;
    size_t width = GRAPH_WIDTH + 2 * MARGIN;
    size_t graph_end = HEAD_HEIGHT + picture->row_count * ROW_HEIGHT;
    size_t height = graph_end + warnings->count * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" viewBox=\"0 0 "
            "%zu %zu\">\n"
            "<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            width, height, width, height, asset_picture_style);
    write_head(picture);
    fprintf(out, "<g id=\"boxes\" transform=\"translate(%d %d)\">\n", MARGIN, HEAD_HEIGHT);
    write_box(picture, 0);
    for (size_t i = 0; i < picture->shown_count; i++)
        write_box(picture, picture->shown[i]);
    fputs("</g>\n", out);
    for (size_t i = 0; i < warnings->count; i++) {
        fprintf(out, "<text class=\"warning\" x=\"%d\" y=\"%zu\">", MARGIN,
                graph_end + (i + 1) * ROW_HEIGHT);
        write_text(out, warnings->items[i].text, NOTE_LENGTH);
        fputs("<title>", out);
        write_text(out, warnings->items[i].text, SIZE_MAX);
        fputs("</title></text>\n", out);
    }
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_picture_script);
}

/* Also frees the picture's tree. */
static void draw(struct picture *picture, const struct warnings *warnings)
{
    picture->boxes = xcalloc(picture->tree.merged.count, sizeof(*picture->boxes));
    picture->shown = xcalloc(picture->tree.merged.count, sizeof(*picture->shown));
    add_totals(picture, BEFORE);
    add_totals(picture, AFTER);
    lay_out(picture);
    write_picture(picture, warnings);
    free(picture->shown);
    free(picture->boxes);
    stack_tree_deinit(&picture->tree);
}

void svg_write(const struct export_job *job)
{
    struct picture picture = {job->out, .metric = job->profile->metric};
    stack_tree_init(&picture.tree, job->profile, false);
    draw(&picture, &job->profile->warnings);
}

void svg_write_comparison(const struct comparison *comparison, const struct warnings *warnings,
                          FILE *out)
{
    struct picture picture = {out, .metric = comparison->metric};
    stack_tree_init_compared(&picture.tree, comparison);
    draw(&picture, warnings);
}
