/* The time between calls. Most of it is sleep, so that many ranks can work on few cores. */
#ifndef RANKWEAVE_BENCH_WORK_H
#define RANKWEAVE_BENCH_WORK_H

#include "job.h"

struct work work_of(const struct replica *replica, const struct phase *phase, int step);

/* Sleeps for that long, with local MPI calls on the way if the phase has those. */
void work_for(const struct phase *phase, long us);

/* All of this rank's work in the step. */
void work(const struct replica *replica, const struct phase *phase, int step);

/* Uses that much CPU time. */
void compute_for(long us);

void sleep_for(long us);

#endif
