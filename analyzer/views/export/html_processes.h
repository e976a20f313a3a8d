/* The processes and threads of a page. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_PROCESSES_H
#define PROFINJ_VIEWS_EXPORT_HTML_PROCESSES_H

#include "analyzer/views/export/html_page.h"

/* Writes "images" and "threads", and so comes after all that numbers a thread. */
void page_write_processes(struct page *page, const struct numbering *threads);

#endif
