/* The verdict on a run and its evidence, as the one object from which the text, the JSON and the
 * page are all made. docs/report.md lists its fields. */
#ifndef RANKWEAVE_REPORT_REPORT_H
#define RANKWEAVE_REPORT_REPORT_H

#include "analysis/run.h"
#include "base/compiler.h"

#include <jansson.h>

struct report_options {
    ARRAY(const char *) communication_patterns;
    bool has_heat_map;
};

/* NULL after a message. */
MUST_CHECK json_t *report_make(const struct run *run, const struct report_options *options);

/* Prints one screen. */
void report_print(const json_t *report);

#endif
