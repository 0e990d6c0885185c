/* What the front end for MPI knows of a thread while it reads the thread's calls. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_THREAD_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_THREAD_H

#include "analysis/timelines/timelines.h"

/* What the threads of a rank share. */
struct mpi_rank {
    struct timelines *timelines;
    const struct process *process;
    ARRAY(rank_list) neighbours;  /* the sources of neighbourhood collectives, by communicator */
    ARRAY(struct window) windows; /* likewise */
};

/* A rank with which the open call has exchanged something, and from when on. */
struct exchange_partner {
    int32_t rank;
    packed_ns from_ns;
};

struct off_cpu {
    int64_t preempted_ns, blocked_ns;
};

/* The open call, or else the last one. */
struct mpi_call {
    uint32_t segment;
    struct meaning meaning;
    uint32_t started; /* the request that it has started, or 0 */
    bool has_found;   /* it has completed a request, or received a message */
    bool has_waited;  /* it ends a loop of idle polls */
};

/* A zeroed one has made no call. */
struct mpi_thread {
    struct timeline timeline;
    struct mpi_call call;
    uint32_t previous_call; /* the segment of the call before that, or 0 */
    rank_list partners;     /* of the open call */
    ARRAY(struct exchange_partner) exchanges;
    /* The dependencies that polls have found, until they turn out to have been waiting for them. */
    ARRAY(uint32_t) found;
    bool is_sending;     /* it has sent since it last received */
    struct map probes;   /* by channel: the first to find a message that is not yet received */
    struct map requests; /* the open ones, by number */
    /* In old traces, all receives of a call that starts several have one number. */
    uint32_t shared_request, shared_request_segment;
};

#endif
