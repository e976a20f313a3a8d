/* What a page needs to give `peak` and `live` for a time range. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_HEAP_H
#define PROFINJ_VIEWS_EXPORT_HTML_HEAP_H

#include "analyzer/views/export/html_page.h"

/* Writes "history", and adds to `threads`. The query must have had heap_history_observer. */
void page_write_heap_history(struct page *page, struct numbering *threads);

#endif
