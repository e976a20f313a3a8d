/* The top of a profile's page. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_OVERVIEW_H
#define PROFINJ_VIEWS_EXPORT_HTML_OVERVIEW_H

#include "analyzer/views/export/html_page.h"

/* Writes "title", "commands", "facts" and "warnings". */
void page_write_overview(struct page *page, const struct profile *profile);

/* Writes an element of "commands" if a filter is set. */
void page_write_filters(struct page *page, const struct filter *filter);

/* Whether a filter is set that the kernel's totals do not follow. */
bool page_has_sample_filter(const struct filter *filter);

#endif
