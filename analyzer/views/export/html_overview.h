/* The top of a profile's page. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_OVERVIEW_H
#define PROFINJ_VIEWS_EXPORT_HTML_OVERVIEW_H

#include "analyzer/views/export/html_page.h"

/* Writes "title", "commands", "facts" and "warnings". */
void page_write_overview(struct page *page, const struct profile *profile);

#endif
