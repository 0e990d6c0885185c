/* The figures of a run that need no timelines: its messages, its steps and some sums. */
#ifndef RANKWEAVE_ANALYSIS_MPI_TOTALS_H
#define RANKWEAVE_ANALYSIS_MPI_TOTALS_H

#include "analysis/mpi/steps.h"
#include "analysis/mpi/traffic.h"
#include "base/string_table.h"
#include "trace/team/mail.h"

struct pair_volume {
    int32_t sender, receiver;
    uint64_t messages, bytes;
};

/* How much of the kernel's counts the recorded calls account for. */
struct explained {
    double file_bytes; /* of MPI's calls on files, in the whole run */
    double blocked_ns; /* in the judged part */
};

/* A zeroed one is empty. */
struct totals {
    ARRAY(struct pair_volume) pairs;
    struct volumes by_size;
    struct steps steps;
    struct explained explained;
    struct string_table names; /* of steps that came by mail */
};

/* Takes what the rank received or got, and what it put into windows. False when memory runs out. */
MUST_CHECK bool totals_add_rank(struct totals *totals, int32_t rank,
                                const struct volumes *by_sender, const struct volumes *by_target,
                                const struct steps *steps);
/* All members call it. Member 0's totals become the whole run's, with the pairs in order of their
 * receivers and senders, and the sizes in order. False if any member has failed. */
MUST_CHECK bool totals_gather(struct totals *totals, struct mail *mail);
void totals_free(struct totals *totals);

#endif
