#include "analysis/mpi_calls.h"

#include "analysis/mpi_dependencies.h"

enum {
    BATCH = 256
};

struct site_facts {
    const struct site *site; /* NULL if its definition is lost */
    struct meaning meaning;
    uint32_t region;
    struct recent_gap gap_before;
    bool is_known, is_call, is_step;
};

struct open_slice {
    const struct site_facts *facts;
    int64_t begin_ns;
    uint32_t outer_region;
};

struct thread_state {
    struct mpi_thread mpi;
    ARRAY(struct open_slice) open;
    bool is_followed;             /* it is a thread of the rank, and its work has not ended */
    bool has_stopped;             /* in MPI_Finalize, or in a call that never returned */
    uint32_t region;              /* of the innermost span, or UNNAMED_GAP */
    size_t call_depth;            /* how many slices are open with the call; 0 outside one */
    const struct site *call_site; /* of the open or the last call, or NULL */
    int64_t mpi_ns;
};

/* The pass over one rank's events. */
struct mpi_pass {
    struct timelines *timelines;
    struct mail *mail;
    struct totals *totals;
    const struct process *process;
    struct rank_timelines *rank;
    struct site_facts *sites;
    struct thread_state *threads;
    struct volumes by_sender;
    struct steps steps;
    int64_t finalize_ns;
    bool has_calls;
};

static enum region_kind kind_of_call(struct meaning meaning)
{
    bool is_message =
        meaning.kind == KIND_SEND || meaning.kind == KIND_RECEIVE || meaning.kind == KIND_EXCHANGE;

    if (is_message && !(meaning.traits & (CALL_IS_NONBLOCKING | CALL_IS_PERSISTENT)))
        return REGION_BLOCKING_MESSAGE;
    return meaning.kind == KIND_WAIT   ? REGION_COMPLETION
           : meaning.kind == KIND_POLL ? REGION_POLL
                                       : REGION_COMMUNICATION;
}

static struct site_facts *learn_site(struct mpi_pass *pass, const struct event *event)
{
    const struct process *process = pass->process;
    size_t index = MIN(event->site, process->sites.count);
    struct site_facts *facts = &pass->sites[index];

    if (LIKELY(facts->is_known))
        return facts;
    const struct site *site = index < process->sites.count ? &process->sites.items[index] : NULL;
    struct meaning meaning = site_meaning(site);

    *facts = (struct site_facts){.site = site && site->name ? site : NULL,
                                 .meaning = meaning,
                                 .is_known = true,
                                 .is_call = meaning.library == LIBRARY_MPI ||
                                            meaning.kind == KIND_OWN_WORK,
                                 .is_step = steps_are_timed_by(&pass->steps, site)};
    if (pass->has_calls)
        facts->region = regions_add(&pass->timelines->regions, site_name(site),
                                    facts->is_call ? kind_of_call(meaning) : REGION_WORK);
    mail_check(pass->mail, facts->region != NO_REGION);
    return facts;
}

ALWAYS_INLINE void add_segment(struct mpi_pass *pass, struct thread_state *thread, int64_t start_ns,
                               uint32_t region)
{
    if (UNLIKELY(!timeline_add_segment(&thread->mpi.timeline, start_ns, region)))
        mail_check(pass->mail, false);
}

static void enter_call(struct mpi_pass *pass, struct thread_state *thread, struct site_facts *facts,
                       const struct event *event)
{
    timelines_name_gaps(pass->timelines, &thread->mpi.timeline, thread->mpi.call, thread->call_site,
                        facts->site, &facts->gap_before);
    thread->call_site = facts->site;
    add_segment(pass, thread, event->time_ns, facts->region);
    mpi_thread_enter(&thread->mpi, facts->meaning, event->kind == EVENT_POLLS);
    if (facts->meaning.kind == KIND_FINALIZE) {
        pass->finalize_ns = MIN(pass->finalize_ns, event->time_ns);
        thread->is_followed = false;
        thread->has_stopped = true;
    }
}

static void take_begin(struct mpi_pass *pass, struct thread_state *thread,
                       const struct event *begin)
{
    struct site_facts *facts = learn_site(pass, begin);

    mail_check(pass->mail, ARRAY_PUSH(thread->open,
                                      (struct open_slice){facts, begin->time_ns, thread->region}));
    if (!thread->is_followed || thread->call_depth || facts->meaning.kind == KIND_FLOW)
        return;
    if (facts->is_call) {
        thread->call_depth = thread->open.count;
        enter_call(pass, thread, facts, begin);
    } else {
        add_segment(pass, thread, begin->time_ns, thread->region = facts->region);
    }
}

static void leave_call(struct mpi_pass *pass, struct thread_state *thread,
                       const struct open_slice *call, const struct event *end)
{
    thread->call_depth = 0;
    if (end->flags & EVENT_UNFINISHED) {
        thread->is_followed = false;
        thread->has_stopped = true;
        return;
    }
    if (call->facts->meaning.kind == KIND_INIT)
        pass->rank->start_ns = end->time_ns;
    else
        thread->mpi_ns += end->time_ns - call->begin_ns + 1;
    add_segment(pass, thread, end->time_ns, thread->region);
    if (event_is_numbered_collective(end))
        mail_check(pass->mail,
                   mpi_thread_take_collective(&thread->mpi, pass->timelines, pass->process, end));
}

static void take_end(struct mpi_pass *pass, struct thread_state *thread, const struct event *end)
{
    if (!thread->open.count)
        return;
    const struct open_slice *slice = &thread->open.items[--thread->open.count];

    if (UNLIKELY(slice->facts->is_step) && !(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED)))
        mail_check(pass->mail,
                   ARRAY_PUSH(pass->steps.durations_ns, end->time_ns - slice->begin_ns));
    if (!thread->is_followed || slice->facts->meaning.kind == KIND_FLOW)
        return;
    if (thread->call_depth == thread->open.count + 1)
        leave_call(pass, thread, slice, end);
    else if (!thread->call_depth)
        add_segment(pass, thread, end->time_ns, thread->region = slice->outer_region);
}

static void take_polls(struct mpi_pass *pass, struct thread_state *thread,
                       const struct event *polls)
{
    enter_call(pass, thread, learn_site(pass, polls), polls);
    thread->mpi_ns += polls->estimated_ns + 1;
    add_segment(pass, thread, polls->time_ns + polls->estimated_ns, thread->region);
}

static void take(struct mpi_pass *pass, const struct event *event)
{
    struct thread_state *thread = &pass->threads[event->thread];

    if (event->kind == EVENT_BEGIN) {
        take_begin(pass, thread, event);
    } else if (event->kind == EVENT_END) {
        take_end(pass, thread, event);
    } else if (event->kind == EVENT_POLLS) {
        if (thread->is_followed && !thread->call_depth)
            take_polls(pass, thread, event);
    } else if (!event_has_site(event) && !(event->flags & EVENT_HIDDEN)) {
        if (event->kind == EVENT_RECEIVE)
            mail_check(pass->mail, traffic_add(&pass->by_sender, &pass->totals->by_size,
                                               event->peer, event->bytes));
        if (thread->is_followed && thread->call_depth)
            mail_check(pass->mail, mpi_thread_take(&thread->mpi, event));
    }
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
    for (size_t count; !mail->failed_here && (count = reader->read(reader, events, BATCH));) {
        rank->start_ns = MIN(rank->start_ns, events[0].time_ns);
        for (size_t i = 0; i < count && !mail->failed_here; i++) {
            if (UNLIKELY(events[i].time_ns >= pass->timelines->until_ns))
                continue;
            rank->end_ns = MAX(rank->end_ns, events[i].time_ns);
            take(pass, &events[i]);
        }
    }
    /* A call that was under way where reading stopped is like one that never returned. */
    for (size_t i = 0; i < process->threads.count; i++)
        pass->threads[i].has_stopped |= pass->threads[i].call_depth > 0;
    mail_check(pass->mail, !reader->out_of_memory);
}

/* The call in which a thread stopped gives way to the wait for the end of the run. */
static void keep_timeline(struct mpi_pass *pass, struct thread_state *thread)
{
    static const struct site finalize = {.name = "MPI_Finalize", .function = "", .file = ""};
    struct timeline *timeline = &thread->mpi.timeline;
    dependency_list *dependencies = &timeline->dependencies;

    timelines_name_gaps(pass->timelines, timeline, thread->mpi.call, thread->call_site,
                        thread->has_stopped || pass->finalize_ns == INT64_MAX ? NULL : &finalize,
                        &(struct recent_gap){0});
    timeline->regions.count -= thread->has_stopped;
    while (dependencies->count &&
           dependencies->items[dependencies->count - 1].segment >= timeline->regions.count)
        dependencies->count--;
    timelines_keep(pass->timelines, pass->rank, timeline, finalize.name);
}

/* The main timeline is that of the thread with the most time in MPI. */
static void keep_timelines(struct mpi_pass *pass)
{
    struct rank_timelines *rank = pass->rank;
    struct thread_state *first = pass->threads, *end = first + pass->process->threads.count;
    struct thread_state *busiest = NULL;

    for (struct thread_state *thread = first; thread < end; thread++)
        if (thread->mpi.call && (!busiest || thread->mpi_ns > busiest->mpi_ns))
            busiest = thread;
    if (!busiest)
        return;
    /* In a piece, or a job that did not finish, a rank is still at work after its last event.
     * That is not known if it dropped events and does not say when. */
    if (!pass->process->outcome.dropped || pass->timelines->until_ns != INT64_MAX)
        rank->end_ns = MAX(rank->end_ns, pass->timelines->last_event_ns);
    rank->end_ns = MIN(rank->end_ns, pass->finalize_ns);
    rank->reaches_finalize = pass->finalize_ns != INT64_MAX;
    if (busiest->has_stopped)
        rank->end_ns = MIN(rank->end_ns, busiest->mpi.timeline.starts.items[busiest->mpi.call]);
    rank->start_ns = MIN(rank->start_ns, rank->end_ns);
    keep_timeline(pass, busiest);
    for (struct thread_state *thread = first; thread < end; thread++)
        if (thread->mpi.call && thread != busiest)
            keep_timeline(pass, thread);
}

static void read_rank(struct timelines *timelines, struct totals *totals, size_t index)
{
    struct reader *reader = timelines->run->ranks.items[index].reader;
    const struct process *process = &reader->process;
    struct mpi_pass pass = {
        .timelines = timelines,
        .mail = timelines->mail,
        .totals = totals,
        .process = process,
        .rank = &timelines->ranks[index],
        .sites = calloc(process->sites.count + 1, sizeof *pass.sites),
        .threads = calloc(process->threads.count + 1, sizeof *pass.threads),
        .finalize_ns = INT64_MAX,
        .has_calls = process_calls(process, LIBRARY_MPI),
    };

    steps_choose(&pass.steps, process);
    if (mail_check(pass.mail, pass.sites && pass.threads)) {
        read_events(&pass, reader);
        if (!pass.mail->failed_here)
            keep_timelines(&pass);
        mail_check(pass.mail, totals_add_rank(totals, process->rank, &pass.by_sender, &pass.steps));
    }
    for (size_t i = 0; pass.threads && i < process->threads.count; i++) {
        timeline_free(&pass.threads[i].mpi.timeline);
        map_free(&pass.threads[i].mpi.requests);
        ARRAY_FREE(pass.threads[i].open);
    }
    volumes_free(&pass.by_sender);
    ARRAY_FREE(pass.steps.durations_ns);
    free(pass.sites);
    free(pass.threads);
}

bool mpi_calls_read(struct timelines *timelines, struct totals *totals)
{
    for (size_t i = 0; i < timelines->run->ranks.count && !timelines->mail->failed_here; i++)
        read_rank(timelines, totals, i);
    return timelines_join(timelines, EXTENT_OF_A_JOB);
}
