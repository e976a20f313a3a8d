/* One thing that is wrong, with its line, its cost and its evidence. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_FINDING_H
#define PROFINJ_ANALYSES_DIAGNOSE_FINDING_H

#include "analyzer/profile/profile.h"
#include "analyzer/views/render/json.h"

enum {
    FINDING_MAX_EVIDENCE = 16
};

#define SHARE_OF_MEMORY "memory"

/* A member of the finding in JSON: a text if it has one, or else a number, where NAN is null. */
struct evidence {
    const char *key;
    char *text;
    double number;
};

struct finding {
    const char *kind; /* "stride" */
    /* In the user's own source where there is any. NULL where the place is unknown. */
    const struct frame *frame;
    double share;         /* from 0 to 1 */
    const char *share_of; /* "CPU", "elapsed time" or "memory" */
    char *text;           /* what was seen, in whole sentences */
    const char *advice;   /* one sentence; a literal */
    struct evidence evidence[FINDING_MAX_EVIDENCE];
    size_t evidence_count;
};

struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
};

/* Drops those with a smaller share. */
void findings_trim(struct findings *findings, double min_share);

void findings_deinit(struct findings *findings);

/* "image.cc:24  blur  54% of CPU". Free it. */
char *finding_title(const struct profile *profile, const struct finding *finding);

/* Prints the first `count` findings, numbered, with their text and advice. */
void findings_print(const struct profile *profile, const struct findings *findings, size_t count,
                    FILE *out);

/* Writes the member "findings", with the first `count`. */
void findings_write_json(const struct findings *findings, size_t count, struct json *json);

/* For the detectors. The result is valid until the next is added. */
struct finding *findings_add(struct findings *findings, const char *kind, const struct frame *frame,
                             double share, const char *share_of);

/* On the line of `frame`, or anywhere if that is NULL. */
bool findings_have(const struct findings *findings, const char *kind, const struct frame *frame);

/* Appends to the finding's text. */
__attribute__((format(printf, 2, 3))) void finding_say(struct finding *finding, const char *format,
                                                       ...);

/* `key` is a literal. A NULL text gives null. */
void finding_note(struct finding *finding, const char *key, double number);
void finding_note_text(struct finding *finding, const char *key, const char *text);

/* Notes "site_file", "site_line" and "site_function": where the memory was allocated. */
void finding_note_site(struct finding *finding, const struct frame *site);

/* NAN where there is no frame or no line. */
double frame_line_number(const struct frame *frame);

/* "image.cc:24", or the function's name where there are no lines. Free it. */
char *frame_place(const struct profile *profile, const struct frame *frame);

#endif
