/* Cuts a piece out of a run: some ranks, some categories, a stretch of time. */
#ifndef RANKWEAVE_TRACE_PIPELINE_SELECTION_H
#define RANKWEAVE_TRACE_PIPELINE_SELECTION_H

#include "trace/model/model.h"

struct rank_range {
    int32_t first, last;
};

/* A zeroed one selects everything. */
struct selection {
    ARRAY(struct rank_range) ranks;
    const char *categories; /* with commas between them */
    int64_t from_ns;        /* since time 0 of the whole trace */
    int64_t to_ns;
};

bool selection_has_rank(const struct selection *selection, int32_t rank);
bool selection_has_category(const struct selection *selection, const char *category);

static inline bool selection_is_everything(const struct selection *selection)
{
    return !selection->ranks.count && !selection->categories && !selection->from_ns &&
           !selection->to_ns;
}

/* Applies a selection to one rank's final events. Slices that reach out of the range are clipped
 * to it, and an arrow is kept only with both of its ends. */
struct cutter {
    const struct selection *selection;
    int64_t from_ns, to_ns;
    bool shows_messages;
    bool *shows_site;
    size_t site_count;
    ARRAY(struct cut_thread) threads;
    ARRAY(struct event) kept; /* the caller takes these and empties the list */
    bool out_of_memory;
};

void cutter_start(struct cutter *cutter, const struct selection *selection,
                  const struct process *process, int64_t origin_ns);
void cutter_take(struct cutter *cutter, const struct event *events, size_t count);

/* Ends the slices that are still open, if reading has stopped past the range. */
void cutter_finish(struct cutter *cutter);

void cutter_free(struct cutter *cutter);

#endif
