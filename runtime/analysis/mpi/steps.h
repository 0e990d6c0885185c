/* Which slices are the steps of a run, what their numbers are, and how long they took. */
#ifndef RANKWEAVE_ANALYSIS_MPI_STEPS_H
#define RANKWEAVE_ANALYSIS_MPI_STEPS_H

#include "analysis/timelines/run.h"
#include "base/compiler.h"
#include "base/map.h"

#include <jansson.h>

struct step_time {
    int64_t number, duration_ns;
};

struct steps {
    int preference; /* of what times them; 0 if nothing does */
    int32_t rank;   /* the lowest that has them, which gives the name */
    const char *name;
    ARRAY(struct step_time) times; /* of those that are judged */
    int64_t ended;
    struct map places; /* once merged: 1 more than the index in `times`, by number */
};

/* Picks the best of: the default frames, PyTorch's steps, other frames, spans named "step", and the
 * steps of a serving engine. */
void steps_choose(struct steps *steps, const struct process *process);
/* A rank whose own preference is lower has no steps. */
int steps_preference_of_run(const struct run *run);
bool steps_are_timed_by(const struct steps *steps, const struct site *site);

/* Call it for the end of each step that lies in no other. Frames and PyTorch's steps have numbers
 * of their own, and the rest count from 0. */
int64_t steps_take_number(struct steps *steps, const struct site *site, const struct event *end);

/* A step lasts as long as it does on its slowest rank. False when memory runs out. */
MUST_CHECK bool steps_merge(struct steps *all, const struct steps *rank);
/* Sorts the times. */
json_t *steps_describe(struct steps *steps);

void steps_free(struct steps *steps);

#endif
