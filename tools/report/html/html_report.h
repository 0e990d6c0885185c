/* The report as one page that needs nothing else. */
#ifndef RANKWEAVE_REPORT_HTML_HTML_REPORT_H
#define RANKWEAVE_REPORT_HTML_HTML_REPORT_H

#include <jansson.h>
#include <stdbool.h>

/* The file appears only when it is complete. If it cannot, this says why on stderr. */
bool html_report_write(const json_t *report, const char *path);

#endif
