/* What a command found, as one page that needs nothing else. */
#ifndef RANKWEAVE_REPORT_HTML_HTML_REPORT_H
#define RANKWEAVE_REPORT_HTML_HTML_REPORT_H

#include "report/html/page.h"

#include <jansson.h>
#include <stdbool.h>

/* The file appears only when it is complete. If it cannot, this says why on stderr. */
bool html_report_write(const unsigned char *empty_page, const json_t *report, const char *path);

#endif
