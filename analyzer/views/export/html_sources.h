/* The source files of a page. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_SOURCES_H
#define PROFINJ_VIEWS_EXPORT_HTML_SOURCES_H

#include "analyzer/views/export/html_page.h"

/*
 * Writes "files", and so comes after all that names a file. With `symbols`, which may be NULL,
 * it also writes the text around each line that has a cost.
 */
void page_write_files(struct page *page, struct symbols *symbols);

#endif
