/* What the parts of the report's text share. */
#ifndef RANKWEAVE_REPORT_REPORT_LINES_H
#define RANKWEAVE_REPORT_REPORT_LINES_H

#include "base/compiler.h"
#include "base/wording.h"

#include <jansson.h>

/* Breaks the line at spaces, and starts the rest under its text. */
void print_wrapped(const char *title, const char *format, ...) PRINTF_LIKE(2);
/* A dash if it was not measured. */
struct text time_at(const json_t *object, const char *key);
double percent(int64_t part, int64_t whole);

#endif
