/* The one table of export formats. A format is a file in this directory and a row in formats.c. */
#ifndef PROFINJ_VIEWS_EXPORT_FORMATS_H
#define PROFINJ_VIEWS_EXPORT_FORMATS_H

#include <stdio.h>

#include "analyzer/views/compare/comparison.h"

struct export_job {
    const struct profile *profile;
    FILE *out;
    bool no_source; /* the text of source files stays out */
};

struct export_format {
    const char *name;
    const char *endings[4]; /* of the file names that imply it; the first is suggested */
    void (*write)(const struct export_job *job);
    bool is_binary;
    bool has_all_metrics; /* and not only profile.metric */
    enum query_detail detail;
    uint32_t bucket_count;                /* the number of time buckets that it needs, or 0 */
    void (*prepare)(struct query *query); /* optional: asks for whatever else it needs */
};

/* The first is the default. NULL past the last. */
const struct export_format *export_format_at(size_t index);

/* The format that a file's name implies, or NULL. */
const struct export_format *export_format_of_path(const char *path);

/* Adds to a query what the format needs. */
void export_format_prepare(const struct export_format *format, struct query *query);

void folded_write(const struct export_job *job);
void pprof_write(const struct export_job *job);
void speedscope_write(const struct export_job *job);
void callgrind_write(const struct export_job *job);
void firefox_write(const struct export_job *job);
void chrome_prepare(struct query *query);
void chrome_write(const struct export_job *job);
void svg_write(const struct export_job *job);
void html_prepare(struct query *query);
void html_write(const struct export_job *job);

struct pprof_type {
    enum metric metric;
    const char *name;
};

/* Metrics of one unit or subject, under the names that a store of profiles expects. */
struct pprof_kind {
    const char *period_name;    /* in the unit of the first type */
    struct pprof_type types[4]; /* ended by one without a name */
};

struct pprof_part {
    const struct pprof_kind *kind;
    const struct dump_header *header; /* only processes of its host and rank count */
};

/* Returns whether it has any sample. */
bool pprof_write_part(const struct profile *profile, const struct pprof_part *part, FILE *out);

/* Differential flame graphs. The comparison's rows must be by function. */
void svg_write_comparison(const struct comparison *comparison, const struct warnings *warnings,
                          FILE *out);
void html_write_comparison(const struct comparison *comparison, const struct warnings *warnings,
                           FILE *out);

#endif
