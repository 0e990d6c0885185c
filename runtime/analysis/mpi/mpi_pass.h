/* The pass over one rank's events, which turns each thread's calls and spans into segments. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_PASS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_PASS_H

#include "analysis/mpi/call_log.h"
#include "analysis/mpi/mpi_gaps.h"
#include "analysis/mpi/mpi_polls.h"
#include "analysis/mpi/mpi_windows.h"
#include "analysis/mpi/totals.h"
#include "analysis/timelines/options.h"

struct site_facts {
    const struct site *site; /* NULL if its definition is lost */
    struct meaning meaning;
    uint32_t region;
    uint32_t failed_region; /* of a run of failed polls, or 0 until there is one */
    uint32_t what_ifs;      /* those that name it */
    struct site_gaps gaps;
    bool is_known, is_call, is_step, is_local, is_collective;
    bool has_waited; /* it is a poll that has been seen to end an idle loop */
};

struct open_slice {
    struct site_facts *facts;
    int64_t begin_ns;
    uint32_t outer_region, outer_what_ifs;
};

struct thread_state {
    struct mpi_thread mpi;
    struct thread_gaps gaps;
    struct call_marks marks;
    struct poll_loop polls;
    struct window_loop window_loop;
    ARRAY(struct open_slice) open;
    bool is_followed;             /* it is a thread of the rank, and its work has not ended */
    bool has_stopped;             /* in MPI_Finalize, or in a call that never returned */
    uint32_t region;              /* of the innermost span, or UNNAMED_GAP */
    uint32_t what_ifs;            /* that name any open span */
    size_t call_depth;            /* how many slices are open with the call; 0 outside one */
    const struct site *call_site; /* of the open or the last call, or NULL */
    size_t found_before;          /* how much polls had found before the open call */
    int64_t mpi_ns;
    /* Since the end of the previous call */
    uint32_t first_polls; /* the segment of the first run of failed polls, or 0 */
    bool was_off_cpu;
    struct off_cpu off_cpu[OFF_CPU_PART_COUNT];
};

struct mpi_pass {
    struct mpi_rank shared;
    const struct analysis_options *options;
    struct timelines *timelines;
    struct mail *mail;
    struct totals *totals;
    struct call_log *calls;
    const struct process *process;
    struct rank_timelines *rank;
    struct site_facts *sites;
    struct thread_state *threads;
    struct volumes by_sender, by_target;
    struct steps steps;
    int64_t finalize_ns;
    int64_t paused_ns; /* since when, or INT64_MAX */
    bool has_calls;
    bool names_requests;    /* as release 0.1.0 did not */
    bool may_lack_partners; /* since another tool has recorded it */
};

/* These record a lack of memory in the mail. */

ALWAYS_INLINE void add_segment(struct mpi_pass *pass, struct thread_state *thread, int64_t start_ns,
                               uint32_t region)
{
    if (UNLIKELY(!timeline_add_segment(&thread->mpi.timeline, start_ns, region)))
        mail_check(pass->mail, false);
}

/* Takes the rank's next events. */
void mpi_pass_take(struct mpi_pass *pass, const struct event *events, size_t count);
/* Notes when the thread lacked a CPU, up to the end of the open call. */
void mpi_pass_add_starvations(struct mpi_pass *pass, struct thread_state *thread, int64_t end_ns);

#endif
