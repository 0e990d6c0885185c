/* All that a spool reader knows, which a checkpoint saves and restores. */
#ifndef RANKWEAVE_SPOOL_READER_READER_STATE_H
#define RANKWEAVE_SPOOL_READER_READER_STATE_H

#include "spool/reader/awaited.h"
#include "spool/reader/calls.h"
#include "spool/reader/notes.h"
#include "spool/reader/numbering.h"
#include "spool/reader/off_cpu.h"
#include "spool/reader/partners.h"
#include "spool/reader/seeking.h"
#include "spool/reader/summing.h"
#include "trace/model/reader.h"

enum {
    SPAN_DEPTH_LIMIT = 1 << 16,
    POLL_RUNS_KEPT = 4,
    CALL_DEPTH_LIMIT = 2 /* MPI_Finalize runs callbacks, whose calls are recorded */
};

struct nesting {
    uint32_t spans;
    uint32_t calls;
    uint64_t spans_too_deep;
    uint64_t polls_end_ticks;
    uint64_t checkpoint_position; /* the end of the thread's records when the checkpoint was made */
    uint32_t poll_runs;           /* how many of its last records are runs of polls */
    struct polled
        polled[POLL_RUNS_KEPT]; /* of the last few of those, by their number modulo this */
    struct off_cpu_since_call off_cpu;
    uint32_t opened_file; /* the communicator of what the open call has opened, or 0 */
    /* PyTorch raises an error when a partner dies or a wait times out, and the process usually ends
     * of it. If no communication follows, it counts as still waiting there. */
    bool was_left_by_error;
    struct open_call failed_call;
    struct {
        struct open_call call;
        uint32_t spans_outside;
    } open[CALL_DEPTH_LIMIT];
};

struct span_arguments {
    uint32_t depth;
    details_buffer details;
};

/* What a checkpoint leaves out. */
struct thread_notes {
    ARRAY(struct span_arguments) open; /* of the spans that have any, outermost first */
    uint64_t spans_drained;            /* open ones, inside all that are shown */
};

struct spool_reader {
    struct reader reader;
    struct spool_file file;
    struct cursor cursor;
    struct call_decoder decoder;
    struct nesting *threads;
    struct thread_notes *thread_notes;
    struct note_decoder notes;
    bool has_arguments; /* of spans, so far */
    bool reads_unordered_events;
    struct numbering numbering;
    ARRAY(struct event) reopened; /* the begins of what was open at the checkpoint */
    size_t reopened_count;
    struct partner_queue partners;
    bool leaves_threads_open;
    struct summing summing; /* as of the checkpoint, unless the reader's user adds to it */
    /* For that user: times are ticks, and what was open at the checkpoint does not begin again. */
    bool is_summing;
    bool reopens_at_true_times; /* and not at the checkpoint's */
    /* If this is set, a read may give no event and yet not be at the end, which `has_more` says. */
    bool keeps_reads_short;
    bool has_more;
    struct earlier_traffic earlier;
    size_t threads_closed;
    awaited_list awaited; /* by the thread being closed */
    size_t awaited_step;  /* 0 until that is listed; then 1 more than the events emitted */
    struct calibration calibration;
    double ns_per_tick;
    uint64_t latest_ticks;
    uint64_t spans_dropped;
};

#endif
