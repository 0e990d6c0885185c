/* Where a rank is at the end of its events: the call it is in, and what that waits for. */
#ifndef RANKWEAVE_STATUS_RANK_STATUS_H
#define RANKWEAVE_STATUS_RANK_STATUS_H

#include "base/compiler.h"
#include "spool/reader/seeking.h"
#include "trace/model/losses.h"
#include "trace/model/reader.h"

enum rank_state {
    RANK_MISSING,
    RANK_RUNNING, /* outside MPI */
    RANK_WAITING, /* in a call */
    RANK_POLLING,
    RANK_FINISHED,
    RANK_DEAD,
    RANK_UNKNOWN /* it has stopped recording */
};

struct open_span {
    const char *name;
    int64_t for_ns;
};

struct rank_status {
    struct reader *reader; /* NULL for a missing rank */
    enum rank_state state;
    const char *call;             /* or NULL */
    struct meaning meaning;       /* of that call; zeroed if it is hidden */
    const struct site *call_site; /* NULL unless it is known where the call was made */
    uint32_t comm;
    int32_t peer, tag; /* of that call, unless it is a poll or NCCL's */
    int64_t for_ns;    /* in that call, or since its last event; of a dead rank, at least that */
    bool was_left_by_error; /* the call has failed, and nothing has followed */
    bool is_polling;
    bool pauses_between_polls;     /* so it sleeps there, or works */
    bool waits_on_gpu;             /* the call is an NCCL operation */
    bool is_only_enqueued;         /* and has not started there */
    bool has_busy_thread;          /* another one has recorded something just now */
    bool main_is_outside_mpi;      /* while another thread is in it */
    ARRAY(struct open_span) spans; /* outermost first */
    ARRAY(struct event) awaited;
    last_collective_list last_collectives; /* by communicator; only PyTorch's */
    int64_t end_ns;                        /* on the wall clock: its last sign of life */
    struct losses losses;
};

struct job_status {
    struct rank_status *ranks;
    int32_t world_size;
    bool is_running;
    const char *outside; /* "outside MPI", or the like for the libraries that it uses */
    struct losses losses;
};

/* Takes a `job` whose ranks have only their readers. False when memory runs out. */
MUST_CHECK bool job_status_read(struct job_status *job);

void job_status_free(struct job_status *job);

const char *rank_state_name(enum rank_state state);

/* Nothing may be held against a rank that has no spool, or has stopped recording. */
static inline bool rank_is_known(const struct rank_status *status)
{
    return status->state != RANK_MISSING && status->state != RANK_UNKNOWN;
}

static inline const struct site *site_of(const struct process *process, uint32_t site)
{
    return site < process->sites.count ? &process->sites.items[site] : NULL;
}

/* NULL if its call has no communicator. */
static inline const struct comm *comm_of(const struct rank_status *status)
{
    return status->reader ? process_comm(&status->reader->process, status->comm) : NULL;
}

#endif
