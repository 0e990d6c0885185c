/* Measures each clock against rank 0's. One rank per clock takes part, in a binomial tree, and
 * hands its result to the other ranks on that clock. All ranks call each of these functions. */
#ifndef RANKWEAVE_MPI_JOB_CLOCK_SYNC_H
#define RANKWEAVE_MPI_JOB_CLOCK_SYNC_H

#include "base/array.h"
#include "mpi/library/library.h"
#include "spool/format/spool_format.h"

enum sync_effort {
    SYNC_BRIEF,
    SYNC_THOROUGH
};

struct clock_facts {
    uint64_t id;
    int32_t owner; /* the lowest rank on this clock */
    struct calibration calibration;
    ARRAY(struct marker) markers;
};

/* Returns whether there is more than one clock. */
bool clock_sync_start(MPI_Comm comm);

/* Adds a marker. The ranks should arrive at about the same time. */
void clock_sync_measure(enum sync_effort effort);

const struct clock_facts *clock_sync_facts(void);

void clock_sync_stop(void);

#endif
