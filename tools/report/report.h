/* The verdict on a run and its evidence, as the one object from which the text, the JSON and the
 * page are all made. docs/report.md lists its fields. */
#ifndef RANKWEAVE_REPORT_REPORT_H
#define RANKWEAVE_REPORT_REPORT_H

#include "analysis/timelines/options.h"
#include "analysis/timelines/run.h"
#include "base/compiler.h"
#include "report/frames.h"

#include <jansson.h>

struct analysis;

struct report_options {
    struct analysis_options analysis;
    struct frame_range frames;
    analyser *analyse; /* NULL for this process's threads */
    bool has_heat_map;
    /* Takes the report over, and adds what a caller needs beyond it; or NULL. */
    json_t *(*extend)(json_t *report, const struct analysis *analysis);
};

/* NULL after a message. */
MUST_CHECK json_t *report_make(const struct run *run, const struct report_options *options);

/* All ranks' time together. */
int64_t report_total_ns(const json_t *report);

/* Prints one screen. */
void report_print(const json_t *report);

#endif
