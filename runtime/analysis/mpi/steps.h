/* How long the steps of a run took. */
#ifndef RANKWEAVE_ANALYSIS_MPI_STEPS_H
#define RANKWEAVE_ANALYSIS_MPI_STEPS_H

#include "base/compiler.h"
#include "trace/model/model.h"

#include <jansson.h>

struct steps {
    int preference; /* of what times them; 0 if nothing does */
    int32_t rank;   /* the lowest that has them, which gives the name */
    const char *name;
    ARRAY(int64_t) durations_ns; /* 0 for one that is not judged */
};

/* Picks the best of: the default frames, other frames, PyTorch's steps, and spans named "step". */
void steps_choose(struct steps *steps, const struct process *process);
bool steps_are_timed_by(const struct steps *steps, const struct site *site);
/* False when memory runs out. */
MUST_CHECK static inline bool steps_add(struct steps *steps, int64_t duration_ns, bool is_judged)
{
    return ARRAY_PUSH(steps->durations_ns, is_judged ? duration_ns : 0);
}

/* A step lasts as long as it does on its slowest rank. False when memory runs out. */
MUST_CHECK bool steps_merge(struct steps *all, const struct steps *rank);
/* Sorts the durations. */
json_t *steps_describe(struct steps *steps);

#endif
