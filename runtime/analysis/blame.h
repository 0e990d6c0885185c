/* Who waited and who caused it, from MPI calls or from GPU collectives. The verdict is drawn from
 * this alone. */
#ifndef RANKWEAVE_ANALYSIS_BLAME_H
#define RANKWEAVE_ANALYSIS_BLAME_H

#include "analysis/run.h"

/* The first three add up to no more than the elapsed time. */
struct rank_account {
    int64_t compute_ns;
    int64_t transfer_ns; /* in communication, but not provably waiting for anyone */
    int64_t wait_ns;
    int64_t caused_wait_ns;
};

struct cause {
    uint32_t rank_index;
    char *region; /* owned */
    int64_t caused_wait_ns;
    int64_t knock_on_ns; /* the part that reached its victims through other ranks */
};

enum {
    HEAT_COLUMNS = 120
};

/* A zeroed one is empty. */
struct blame {
    int64_t start_ns, elapsed_ns;
    struct rank_account *ranks; /* by index in the run */
    ARRAY(struct cause) causes; /* in any order */
    /* Parts of all caused waiting: where the late rank was transferring, and where it took longer
     * over a region that the waiting rank ran too. */
    int64_t caused_by_transfer_ns, caused_by_same_work_ns;
    int64_t unjudged_ns; /* how long the run went on after a rank had stopped recording */
    bool has_communication;
    /* For each rank, the time that it waited in each of HEAT_COLUMNS equal parts of the run. */
    float *heat_ns;
};

/* Allocates `ranks` and `heat_ns`. False when memory runs out. */
bool blame_start(struct blame *blame, const struct run *run, int64_t start_ns, int64_t end_ns);
/* Adds to the rank's `wait_ns` and to its heat. */
void blame_add_wait(struct blame *blame, size_t rank_index, int64_t from_ns, int64_t to_ns);
/* Adds to the rank's `caused_wait_ns`, too. Give each pair of rank and region once. */
bool blame_add_cause(struct blame *blame, size_t rank_index, const char *region,
                     int64_t caused_wait_ns, int64_t knock_on_ns);
/* The share of the run in which all ranks were recording, from 0 to 1. */
double blame_judged_share(const struct blame *blame);

void blame_free(struct blame *blame);

#endif
