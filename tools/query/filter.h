/* Which part of a run a question is about. */
#ifndef RANKWEAVE_QUERY_FILTER_H
#define RANKWEAVE_QUERY_FILTER_H

#include "base/wording.h"
#include "trace/labels/label.h"
#include "trace/pipeline/selection.h"

typedef ARRAY(const char *) pattern_list;

struct axis_range {
    enum axis axis;
    int32_t first, last;
};

/* A zeroed one selects everything. */
struct filter {
    struct selection selection;
    ARRAY(struct axis_range) places; /* on each axis that is named, one must hold */
    pattern_list names, threads, parents;
    bool only_roots;
    bool has_frame;
    int64_t first_frame, last_frame;
    const char *frame_series; /* not ended by a NUL */
    size_t frame_series_length;
    int step_preference; /* the run's, so that all its ranks mean the same by a step */
};

/* As the shell matches; or else the very text, which may have brackets. */
bool pattern_matches(const char *pattern, const char *text);

/* True for an empty list. */
bool any_pattern_matches(const pattern_list *patterns, const char *text);

struct run_rank;

bool filter_has_rank(const struct filter *filter, const struct run_rank *rank);

/* The options that are in force, such as "--name and --from": those that choose ranks, or those
 * that choose among a rank's events. */
struct text filter_rank_options(const struct filter *filter);
struct text filter_event_options(const struct filter *filter);

void filter_free(struct filter *filter);

#endif
