/* Says which piece of a run is wanted: some ranks, some categories, a stretch of time. */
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

/* Where a rank's events were cut, as its facts say. Each is 0 if they were not. */
struct piece_range {
    int64_t from_ns, to_ns;
};

struct piece_range piece_range_of(const struct process *process);
/* Once the selection has been applied, perhaps to what is a piece already. */
struct piece_range piece_range_after(const struct selection *selection,
                                     const struct process *process);
/* Fills an empty buffer with the process's facts, and this range in place of its own. The sums of
 * the whole run are left out. False, with the buffer empty, when memory runs out. */
MUST_CHECK bool piece_facts_make(details_buffer *facts, const struct process *process,
                                 struct piece_range range);

#endif
