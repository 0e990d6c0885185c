#include "analysis/mpi/mpi_calls.h"

#include "analysis/mpi/mpi_pass.h"
#include "analysis/mpi/starvation.h"

enum {
    BATCH = 256
};

static bool has_calls(const struct process *process)
{
    return process_calls(process, LIBRARY_MPI) || process_calls(process, LIBRARY_TORCH);
}

static void read_events(struct mpi_pass *pass, struct reader *reader)
{
    const struct process *process = pass->process;
    struct rank_timelines *rank = pass->rank;
    const struct mail *mail = pass->mail;
    struct event events[BATCH];

    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread_state *thread = &pass->threads[i];

        thread->region = UNNAMED_GAP;
        thread->is_followed = pass->has_calls && !process->threads.items[i].subprocess &&
                              process->threads.items[i].kind == TRACK_THREAD;
        if (thread->is_followed)
            add_segment(pass, thread, INT64_MIN, UNNAMED_GAP);
    }
    /* In a piece, a rank is at work from the start, however late its first event comes. */
    rank->start_ns = details_integer(details_in(&process->facts), PIECE_FROM_FACT, INT64_MAX);
    for (size_t count; !mail->failed_here && (count = reader->read(reader, events, BATCH));)
        mpi_pass_take(pass, events, count);
    /* A call that was under way where reading stopped is like one that never returned. */
    for (size_t i = 0; i < process->threads.count; i++)
        pass->threads[i].has_stopped |= pass->threads[i].call_depth > 0;
    mail_check(pass->mail,
               !reader->out_of_memory && left_out_add(&pass->timelines->left_out,
                                                      (struct period){pass->paused_ns, INT64_MAX}));
}

/* The call in which a thread stopped gives way to the wait for the end of the run. */
static void keep_timeline(struct mpi_pass *pass, struct thread_state *thread)
{
    static const struct site endings[] = {{.name = "exit", .function = "", .file = ""},
                                          {.name = "MPI_Finalize", .function = "", .file = ""}};
    const struct site *finalize = &endings[process_calls(pass->process, LIBRARY_MPI) ||
                                           !process_calls(pass->process, LIBRARY_TORCH)];
    struct timeline *timeline = &thread->mpi.timeline;
    dependency_list *dependencies = &timeline->dependencies;
    uint32_t call = thread->mpi.call.segment;
    const struct site *next = pass->finalize_ns == INT64_MAX ? NULL : finalize;

    if (thread->has_stopped) {
        mpi_pass_add_starvations(pass, thread, timeline->starts.items[call]);
        next = thread->call_site;
    }
    mail_check(pass->mail, mpi_polls_finish(&thread->mpi, &thread->polls) &&
                               mpi_windows_end_loop(&thread->mpi, &thread->window_loop));
    mpi_gaps_name(pass->timelines, timeline, &thread->gaps, next, &(struct site_gaps){0}, call);
    timeline->regions.count -= thread->has_stopped;
    while (dependencies->count &&
           dependencies->items[dependencies->count - 1].segment >= timeline->regions.count)
        dependencies->count--;
    while (timeline->beats.count &&
           timeline->beats.items[timeline->beats.count - 1].segment >= timeline->regions.count)
        timeline->beats.count--;
    call_log_keep(pass, thread);
    timelines_keep(pass->timelines, pass->rank, timeline, finalize->name);
}

static bool has_called(const struct thread_state *thread)
{
    return thread->mpi.call.segment || thread->first_polls;
}

/* The main timeline is that of the thread with the most time in MPI. A rank that makes no call in a
 * piece needs one too, since others may be waiting for it. */
static struct thread_state *main_thread(struct mpi_pass *pass)
{
    struct thread_state *first = pass->threads, *end = first + pass->process->threads.count;
    struct thread_state *busiest = NULL;

    for (struct thread_state *thread = first; thread < end; thread++)
        if (has_called(thread) && (!busiest || thread->mpi_ns > busiest->mpi_ns))
            busiest = thread;
    if (busiest || !pass->has_calls || !pass->timelines->is_piece)
        return busiest;
    for (busiest = first; busiest < end && !busiest->is_followed;)
        busiest++;
    if (busiest == end)
        add_segment(pass, busiest, INT64_MIN, UNNAMED_GAP);
    return pass->mail->failed_here ? NULL : busiest;
}

static void keep_timelines(struct mpi_pass *pass)
{
    struct rank_timelines *rank = pass->rank;
    struct thread_state *first = pass->threads, *end = first + pass->process->threads.count;
    struct thread_state *busiest = main_thread(pass);

    if (!busiest)
        return;
    /* In a piece, or a job that did not finish, a rank is still at work after its last event.
     * That is not known if it dropped events and does not say when. Another tracer may just not
     * show MPI_Finalize. */
    bool has_ended =
        pass->may_lack_partners && pass->process->finished && !pass->timelines->is_piece;

    if (!has_ended && (!pass->process->outcome.dropped || pass->timelines->until_ns != INT64_MAX))
        rank->end_ns = MAX(rank->end_ns, pass->timelines->last_event_ns);
    rank->end_ns = MIN(rank->end_ns, pass->finalize_ns);
    rank->reaches_finalize = pass->finalize_ns != INT64_MAX;
    if (busiest->has_stopped)
        rank->end_ns =
            MIN(rank->end_ns, busiest->mpi.timeline.starts.items[busiest->mpi.call.segment]);
    rank->start_ns = MIN(has_called(busiest) ? rank->start_ns : 0, rank->end_ns);
    keep_timeline(pass, busiest);
    for (struct thread_state *thread = first; thread < end; thread++)
        if (has_called(thread) && thread != busiest)
            keep_timeline(pass, thread);
}

static void free_pass(struct mpi_pass *pass)
{
    for (size_t i = 0; pass->threads && i <= pass->process->threads.count; i++) {
        struct thread_state *thread = &pass->threads[i];

        timeline_free(&thread->mpi.timeline);
        map_free(&thread->mpi.requests);
        map_free(&thread->mpi.probes);
        ARRAY_FREE(thread->mpi.partners);
        ARRAY_FREE(thread->mpi.exchanges);
        ARRAY_FREE(thread->mpi.found);
        ARRAY_FREE(thread->gaps.among_locals);
        ARRAY_FREE(thread->open);
        call_marks_free(&thread->marks);
    }
    for (size_t i = 0; i < pass->shared.neighbours.count; i++)
        ARRAY_FREE(pass->shared.neighbours.items[i]);
    ARRAY_FREE(pass->shared.neighbours);
    mpi_windows_free(&pass->shared);
    volumes_free(&pass->by_sender);
    volumes_free(&pass->by_target);
    steps_free(&pass->steps);
    free(pass->sites);
    free(pass->threads);
}

/* `pass` has what is the same for all ranks. */
static void read_rank(struct mpi_pass pass, size_t index)
{
    struct reader *reader = pass.timelines->run->ranks.items[index].reader;
    const struct process *process = &reader->process;

    pass.process = pass.shared.process = process;
    pass.rank = &pass.timelines->ranks[index];
    pass.sites = calloc(process->sites.count + 1, sizeof *pass.sites);
    pass.threads = calloc(process->threads.count + 1, sizeof *pass.threads);
    pass.has_calls |= has_calls(process);
    pass.names_requests = details_integer(details_in(&process->facts), TIMES_OFF_CPU_FACT, 0);
    pass.may_lack_partners = details_text(details_in(&process->facts), OTHER_TRACER_FACT);
    steps_choose(&pass.steps, process);
    if (mail_check(pass.mail, pass.sites && pass.threads)) {
        read_events(&pass, reader);
        if (!pass.mail->failed_here)
            keep_timelines(&pass);
        mail_check(pass.mail, totals_add_rank(pass.totals, process->rank, &pass.by_sender,
                                              &pass.by_target, &pass.steps));
    }
    free_pass(&pass);
}

bool mpi_calls_read(struct timelines *timelines, const struct analysis_options *options,
                    struct totals *totals, struct call_log *calls)
{
    const struct run *run = timelines->run;
    int64_t is_piece_with_mpi = 0;

    for (size_t i = 0; timelines->is_piece && i < run->ranks.count; i++)
        is_piece_with_mpi |= has_calls(run->ranks.items[i].process);
    if (!mail_maximum(timelines->mail, &is_piece_with_mpi, 1))
        return false;
    struct mpi_pass pass = {.shared.timelines = timelines,
                            .options = options,
                            .timelines = timelines,
                            .mail = timelines->mail,
                            .totals = totals,
                            .calls = calls,
                            .finalize_ns = INT64_MAX,
                            .paused_ns = INT64_MAX,
                            .has_calls = is_piece_with_mpi};

    for (size_t i = 0; i < run->ranks.count && !timelines->mail->failed_here; i++)
        read_rank(pass, i);
    if (!timelines_join(timelines, EXTENT_OF_A_JOB))
        return false;
    starvation_spread(timelines);
    return true;
}
