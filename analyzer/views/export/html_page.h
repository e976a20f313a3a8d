/*
 * What the page of a profile and that of a comparison share. A page is its script and style, and
 * one JSON object, which page/data.js describes.
 */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_PAGE_H
#define PROFINJ_VIEWS_EXPORT_HTML_PAGE_H

#include "analyzer/views/export/stack_tree.h"

struct page_file {
    const char *path;
    const struct module *module; /* one that it was compiled into */
};

struct page {
    struct json json;
    struct stack_tree tree;
    struct page_file *files; /* those named so far */
    size_t file_count;
    size_t file_capacity;
    struct numbering file_numbers;
};

/* Opens the object. The caller then fills `tree`, and writes the members. */
void page_begin(struct page *page, const char *kind, FILE *out);

/* Closes the object, and frees the page. */
void page_end(struct page *page);

/* Writes the members "file" and "line". A NULL file is unknown. */
void page_write_line(struct page *page, const struct module *module, const char *file,
                     uint32_t line);

/* Writes "nodes", "sites" and "functions". */
void page_write_stacks(struct page *page);

/* Writes an element of "facts". `detail` may be NULL. */
void page_write_fact(struct page *page, const char *label, const char *value, const char *detail);

void page_write_warnings(struct page *page, const struct warnings *warnings);

#endif
