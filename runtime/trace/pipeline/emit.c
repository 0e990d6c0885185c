#include "trace/pipeline/emit.h"

#include "trace/pipeline/excerpt_writer.h"
#include "trace/pipeline/link.h"
#include "trace/pipeline/timeline.h"

#include <time.h>

enum {
    PROGRESS_INTERVAL_S = 3,
    FINAL_EVENTS_PER_ROUND = 1 << 16,
    FINAL_BATCH = 256
};

struct emitter {
    struct collector *collector;
    struct job *job;
    time_t progress_shown;
    int64_t first_shown_ns;
};

static time_t monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void show_progress(struct emitter *emitter, double done)
{
    if (emitter->job->team->member != 0 || !(done >= 0 && done < 1))
        return;
    if (emitter->job->input->show_progress) {
        emitter->job->input->show_progress(done);
        return;
    }
    if (monotonic_seconds() - emitter->progress_shown < PROGRESS_INTERVAL_S)
        return;
    emitter->progress_shown = monotonic_seconds();
    notice("%s the trace: %d%%", emitter->job->input->output_path ? "writing" : "reading",
           (int)(100 * done));
}

static void count_events(struct job_rank *rank, const struct event *events, size_t count)
{
    const struct process *process = rank->process;
    uint64_t shown = 0, messages = 0, mpi_ns = 0;
    struct flaws flaws = rank->tally.flaws;

    /* Differences of a wrapping sum are exact, and need no state per thread. */
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_BEGIN) {
            flaws_count(&flaws, process, event);
            mpi_ns -= event->flags & EVENT_IS_MPI_TIME ? (uint64_t)event->time_ns : 0;
        } else if (event->kind == EVENT_END) {
            flaws_count(&flaws, process, event);
            mpi_ns += event->flags & EVENT_IS_MPI_TIME ? (uint64_t)event->time_ns : 0;
            shown++;
        } else if (event->kind >= EVENT_SEND) {
            messages += (event->flags & EVENT_HAS_ARROW) != 0;
        } else {
            flaws_count(&flaws, process, event);
            mpi_ns += event->kind == EVENT_POLLS ? (uint64_t)event->estimated_ns : 0;
            shown += event->kind == EVENT_POLLS || event->kind == EVENT_INSTANT ||
                     event->kind == EVENT_COUNTER || event->kind == EVENT_OTHER;
        }
    }
    rank->tally.events += shown;
    rank->tally.messages += messages;
    rank->tally.mpi_ns += mpi_ns;
    /* A trace has stated them already. */
    if (!process->is_final)
        rank->tally.flaws = flaws;
}

static void note_first_shown(struct emitter *emitter, const struct event *events, size_t count)
{
    const unsigned shown_kinds =
        1 << EVENT_BEGIN | 1 << EVENT_POLLS | 1 << EVENT_INSTANT | 1 << EVENT_COUNTER;

    for (const struct event *event = events; event < events + count; event++)
        if (event->time_ns < emitter->first_shown_ns && shown_kinds >> event->kind & 1)
            emitter->first_shown_ns = event->time_ns;
}

static void write_events(struct emitter *emitter, struct job_rank *rank, const struct event *events,
                         size_t count)
{
    if (!count)
        return;
    count_events(rank, events, count);
    if (emitter->first_shown_ns > emitter->job->origin_ns)
        note_first_shown(emitter, events, count);
    job_check(emitter->job, emitter->collector->writer->write(rank->stream, events, count));
}

static void write_cut_events(struct emitter *emitter, struct job_rank *rank)
{
    if (job_check(emitter->job, !rank->cutter.out_of_memory))
        write_events(emitter, rank, rank->cutter.kept.items, rank->cutter.kept.count);
    rank->cutter.kept.count = 0;
}

static void emit(struct emitter *emitter, struct job_rank *rank, const struct event *events,
                 size_t count)
{
    excerpt_take(emitter->job, rank, events, count);
    if (!rank->stream)
        return;
    if (!rank->cutter.selection) {
        write_events(emitter, rank, events, count);
        return;
    }
    cutter_take(&rank->cutter, events, count);
    write_cut_events(emitter, rank);
}

/* All members call this. */
static bool any_clipped_call_goes_on(struct job *job)
{
    int64_t any = false;

    FOR_EACH_RANK(job, rank)
    any |= cutter_needs_more(&rank->cutter);
    return job_agree(job, &any, 1) && any;
}

/* Ranks that are not selected still take part, since the others' messages and times need them. */
static void emit_linked(struct emitter *emitter)
{
    struct job *job = emitter->job;
    int64_t to_ns = job->selection.to_ns, horizon_ns;
    int64_t end_ns = to_ns ? MIN(job->origin_ns + to_ns, job->end_ns) : job->end_ns;

    while (windows_advance(job, &horizon_ns)) {
        link_windows(job, horizon_ns);
        FOR_EACH_RANK(job, rank)
        emit(emitter, rank, rank->window.events.items + rank->window.first,
             rank->window.due - rank->window.first);
        collect_pieces(emitter->collector);
        if (to_ns && horizon_ns > job->origin_ns + to_ns && !any_clipped_call_goes_on(job))
            return;
        show_progress(emitter, ((double)horizon_ns - (double)job->origin_ns) /
                                   (double)(end_ns - job->origin_ns + 1));
    }
    FOR_EACH_RANK(job, rank)
    rank->tally.unmatched += rank->matcher.waiting_sends + rank->matcher.waiting_receives;
}

/* The ranks of a trace do not depend on each other, so each member takes one at a time. */
static void emit_final(struct emitter *emitter)
{
    struct job *job = emitter->job;
    const struct selection *selection = &job->selection;
    struct event *events = malloc(FINAL_BATCH * sizeof *events);
    struct job_rank *rank = job->ranks, *end = job->ranks + job->rank_count;
    int64_t any_left = true, time_ns = 0;

    FOR_EACH_RANK(job, each)
    if (each->reader->narrow && (selection->from_ns || selection->to_ns))
        each->reader->narrow(each->reader, selection->from_ns,
                             selection->to_ns ? selection->to_ns : INT64_MAX);
    job_check(job, events);
    while (job_agree(job, &any_left, 1) && any_left) {
        for (size_t done = 0; rank < end && done < FINAL_EVENTS_PER_ROUND;) {
            size_t count = rank->stream ? rank->reader->read(rank->reader, events, FINAL_BATCH) : 0;
            job_check(job, !rank->reader->out_of_memory);
            emit(emitter, rank, events, count);
            time_ns = count ? events[0].time_ns : 0;
            done += count;
            rank += !count;
        }
        collect_pieces(emitter->collector);
        show_progress(emitter,
                      ((double)(rank - job->ranks) + (double)time_ns / (double)(job->end_ns + 1)) /
                          (double)job->rank_count);
        any_left = rank < end;
    }
    free(events);
}

/* Keeps a viewer's times equal to ours. All members call this. */
static void mark_time_zero(struct emitter *emitter)
{
    struct job *job = emitter->job;
    const struct writer *writer = emitter->collector->writer;
    int64_t negated_first_ns = -MAX(emitter->first_shown_ns, -INT64_MAX);

    if (!writer->mark_time_zero || !job_agree(job, &negated_first_ns, 1))
        return;
    int64_t first_ns = -negated_first_ns;

    FOR_EACH_RANK(job, rank)
    if (rank->opens_file && rank->stream && first_ns > job->origin_ns && first_ns < INT64_MAX)
        job_check(job, writer->mark_time_zero(rank->stream, first_ns));
}

void emit_events(struct collector *collector)
{
    struct job *job = collector->job;
    struct emitter emitter = {collector, job, monotonic_seconds(), INT64_MAX};

    FOR_EACH_RANK(job, rank)
    if (rank->stream && !selection_is_everything(&job->selection))
        cutter_start(&rank->cutter, &job->selection, rank->process, job->origin_ns,
                     MAX(job->slack_ns, rank->process->outcome.largest_move_ns));
    if (job->is_final)
        emit_final(&emitter);
    else
        emit_linked(&emitter);
    FOR_EACH_RANK(job, rank)
    {
        if (rank->cutter.selection) {
            cutter_finish(&rank->cutter);
            write_cut_events(&emitter, rank);
        }
        rank->tally.unmatched += rank->process->unlinked_messages;
        if (rank->process->knows_unpaired_messages) {
            rank->tally.unmatched = (uint64_t)MAX(rank->process->outcome.unmatched, 0);
            rank->tally.unordered = (uint64_t)MAX(rank->process->outcome.unordered, 0);
        }
        rank->tally.dropped += rank->process->dropped;
        rank->tally.damaged_blocks += rank->process->damaged_blocks;
        struct rank_outcome outcome = outcome_of(job, rank);
        rank->tally.losses = losses_of_rank(rank->process, &outcome);
    }
    mark_time_zero(&emitter);
}
