/* What one team member holds while the pipeline runs. */
#ifndef RANKWEAVE_TRACE_PIPELINE_JOB_H
#define RANKWEAVE_TRACE_PIPELINE_JOB_H

#include "base/compiler.h"
#include "trace/clocks/clock_model.h"
#include "trace/labels/label.h"
#include "trace/pipeline/barriers.h"
#include "trace/pipeline/cutter.h"
#include "trace/pipeline/matcher.h"
#include "trace/pipeline/notes.h"
#include "trace/pipeline/pipeline.h"
#include "trace/pipeline/repair.h"
#include "trace/pipeline/showing.h"
#include "trace/pipeline/window.h"

/* A rank that this member holds, with the state that each stage of the pipeline keeps for it. */
struct job_rank {
    struct reader *reader;
    struct process *process;
    struct clock_model clock;
    bool is_reference;
    ARRAY(struct marker) inferred_markers;
    struct label label;
    char label_text[LABEL_TEXT_SIZE];

    struct showing showing;
    struct window window;
    struct matcher matcher;
    struct barriers barriers;
    struct repair repair;
    struct cutter cutter;
    details_buffer reader_facts; /* kept here while the process has those of the output */
    bool has_output_facts;
    struct stream *stream; /* NULL if the rank is not selected */
    bool opens_file;
    struct tally tally;
    int64_t stopped_ns, unrecorded_ns; /* as in its outcome */
};

struct job {
    struct team *team;
    const struct pipeline_input *input;
    struct selection selection; /* the input's, but for what the readers have skipped */
    bool is_final;              /* the readers are those of traces */
    bool lacks_start;           /* some reader has not got the start of the run */
    bool is_shortened;          /* since it has skipped that */
    struct excerpt_writer *excerpt;
    struct job_rank *ranks;
    size_t rank_count;
    struct outbox outbox;

    /* On the reference clock. */
    int64_t origin_ns, end_ns;
    int64_t wall_offset_ns; /* Unix time minus reference time */
    uint64_t reference_clock;
    bool has_several_clocks;
    bool has_nccl;
    /* No cause is stamped more than this after its effect. */
    int64_t slack_ns;

    bool failed_here;
    /* A member goes on taking part after a failure of its own, until all have heard of it. */
    bool failed;
};

/* A team exchange that also spreads the news of a failure. Returns false after one. */
bool job_exchange(struct job *job, const struct exchange *exchange);

/* Replaces each value with its maximum over the team. */
bool job_agree(struct job *job, int64_t *values, int count);

/* Notes a failure unless `succeeded`, and returns `succeeded`. */
static inline bool job_check(struct job *job, bool succeeded)
{
    job->failed_here |= !succeeded;
    return succeeded;
}

/* Of time 0. */
static inline int64_t job_unix_time_ns(const struct job *job)
{
    return (int64_t)((uint64_t)job->origin_ns + (uint64_t)job->wall_offset_ns);
}

/* NULL if another member holds the rank. */
struct job_rank *job_find_rank(struct job *job, int32_t rank);

#define FOR_EACH_RANK(job, name) \
    for (struct job_rank *name = (job)->ranks; name < (job)->ranks + (job)->rank_count; name++)

#endif
