/* Who waited and who caused it. Member 0 gets this, and the verdict is drawn from it alone. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_BLAME_H
#define RANKWEAVE_ANALYSIS_TIMELINES_BLAME_H

#include "analysis/timelines/left_out.h"
#include "analysis/timelines/run.h"
#include "analysis/timelines/thread_use.h"
#include "base/string_table.h"
#include "trace/team/mail.h"

/* What the kernel counted over the whole run, for the thread that started MPI. */
struct kernel_counts {
    int64_t running_ns, blocked_ns, system_ns;
    int64_t moved_bytes; /* read and written, on any descriptor; UNKNOWN if it did not say */
    int64_t stored_bytes;
};

/* Where the rank ran, and for how long; each is UNKNOWN, or NULL, if the trace does not say. */
struct cpu_use {
    const char *affinity;
    int64_t core, running_ns, preempted_ns, blocked_ns;
};

struct rank_identity {
    int32_t rank;
    struct label label;
    char label_text[LABEL_TEXT_SIZE];
    char host[PROCESS_TEXT_SIZE];
    int64_t
        hidden_ns; /* in calls that can wait, which a filter hid; INT64_MAX if that is not known */
    bool times_starving;
    bool records_io;
    bool knows_few_calls;
    bool has_finished;
    struct kernel_counts kernel;
    struct cpu_use cpu;
    struct thread_use threads;
    struct call_history *history; /* of the whole run, where the trace has only a part; or NULL */
};

/* The first five add up to no more than the elapsed time. */
struct rank_account {
    int64_t compute_ns;
    int64_t transfer_ns; /* in communication, but not provably waiting for anyone */
    int64_t wait_ns;
    int64_t io_ns;
    int64_t unmatched_ns; /* in calls whose partners the trace does not show */
    int64_t caused_wait_ns;
    /* Without a CPU, other than while waiting; and the part of that which is in transfer. */
    int64_t starved_ns, starved_transfer_ns;
};

static inline int64_t account_total_ns(const struct rank_account *account)
{
    return account->compute_ns + account->transfer_ns + account->wait_ns + account->io_ns +
           account->unmatched_ns;
}

struct cause {
    uint32_t rank_index;
    const char *region;
    int64_t caused_wait_ns;
    int64_t knock_on_ns; /* the part that reached its victims through other ranks */
};

enum {
    HEAT_COLUMNS = 120,
    RANKS_PER_DELIVERY = 256 /* to member 0, which bounds the memory for mail */
};

/* A zeroed one is empty. A rank's index is its place among the ranks that were recorded. */
struct blame {
    int32_t world_size;
    size_t rank_count;
    struct rank_identity *identities; /* by rank index */
    struct rank_account *ranks;       /* likewise */
    /* For each rank, the time that it waited in each of HEAT_COLUMNS equal parts of the judged
     * period. */
    float *heat_ns;

    int64_t start_ns, elapsed_ns; /* in cropped times */
    struct left_out left_out;
    ARRAY(struct cause) causes; /* the costliest first */
    /* Parts of all caused waiting: where the late rank was transferring, where it was in I/O, and
     * where it took longer over a region that the waiting rank ran too. */
    int64_t caused_by_transfer_ns, caused_by_io_ns, caused_by_same_work_ns;
    int64_t wait_at_end_ns; /* the part of all waiting that is for the end of the run */
    int64_t unjudged_ns;    /* how long the run went on after a rank had stopped recording */
    struct losses losses;
    struct string_table texts;
    bool has_communication;
    bool is_of_mpi;       /* and not of GPUs */
    bool times_starving;  /* the trace says whether its ranks lacked a CPU */
    bool infers_partners; /* from the layout and the times */
    bool lacks_gpu_times; /* of most NCCL operations, or of all that some rank has */
};

/* All members call it. Member 0 gets the identities, and empty accounts. False if any has failed.
 */
MUST_CHECK bool blame_start(struct blame *blame, struct mail *mail, const struct run *run);
/* The rank must have been recorded. */
size_t blame_index_of(const struct blame *blame, int32_t rank);
/* In the trace's times. */
struct period blame_period(const struct blame *blame);
struct rank_account blame_total(const struct blame *blame);
void account_add(struct rank_account *total, const struct rank_account *part);
/* The share of the run in which all ranks were recording, from 0 to 1. */
double blame_judged_share(const struct blame *blame);
void blame_free(struct blame *blame);

#endif
