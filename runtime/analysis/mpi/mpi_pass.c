#include "analysis/mpi/mpi_pass.h"

#include "analysis/mpi/mpi_collectives.h"
#include "analysis/mpi/mpi_requests.h"

#include <stdio.h>
#include <string.h>

static enum region_kind kind_of_call(struct meaning meaning)
{
    bool blocks = !(meaning.traits & (CALL_IS_NONBLOCKING | CALL_IS_PERSISTENT));

    if (meaning.traits & CALL_ONLY_ENQUEUES)
        return REGION_LOCAL_CALL;
    if (kind_is_on_file(meaning.kind))
        return meaning.traits & CALL_IS_COLLECTIVE_IO ? REGION_COLLECTIVE_IO : REGION_OWN_IO;
    switch (meaning.kind) {
    case KIND_SEND:
    case KIND_RECEIVE:
    case KIND_EXCHANGE:
        return blocks ? REGION_BLOCKING_MESSAGE : REGION_COMMUNICATION;
    case KIND_WAIT:
    case KIND_POLL:
        return REGION_COMPLETION;
    case KIND_WINDOW_ACCUMULATE:
        return REGION_ATOMIC;
    case KIND_OTHER_CALL:
        return meaning.traits & CALL_MAY_WAIT ? REGION_UNMATCHED : REGION_LOCAL_CALL;
    default:
        return REGION_COMMUNICATION;
    }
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
    bool is_call = library_runs_on_threads(meaning.library) || meaning.kind == KIND_OWN_WORK;
    /* A POSIX call involves no other rank, so like a span it only changes the region. */
    enum region_kind kind = is_call                            ? kind_of_call(meaning)
                            : meaning.library == LIBRARY_POSIX ? REGION_OWN_IO
                                                               : REGION_WORK;

    *facts = (struct site_facts){
        .site = site && site->name ? site : NULL,
        .meaning = meaning,
        .what_ifs = kind != REGION_WORK
                        ? 0
                        : what_ifs_of_region(&pass->options->what_ifs, site_name(site), kind),
        .is_known = true,
        .is_call = is_call,
        .is_step = steps_are_timed_by(&pass->steps, site),
        .is_local = kind == REGION_LOCAL_CALL || meaning.kind == KIND_OWN_WORK,
        .is_collective = mpi_call_is_collective(meaning)};
    if (pass->has_calls)
        facts->region = regions_add(&pass->timelines->regions, site_name(site), kind);
    mail_check(pass->mail, facts->region != NO_REGION);
    return facts;
}

/* The thread enters a span, or returns to the one around it. */
static void change_span(struct mpi_pass *pass, struct thread_state *thread, int64_t time_ns,
                        uint32_t region, uint32_t what_ifs)
{
    struct timeline *timeline = &thread->mpi.timeline;

    add_segment(pass, thread, time_ns, thread->region = region);
    if (UNLIKELY(what_ifs != thread->what_ifs))
        mail_check(pass->mail, ARRAY_PUSH(timeline->what_if_borders,
                                          (struct what_if_border){timeline_last_segment(timeline),
                                                                  thread->what_ifs = what_ifs}));
}

static void enter_call(struct mpi_pass *pass, struct thread_state *thread,
                       const struct site_facts *facts, const struct event *begin)
{
    thread->call_depth = thread->open.count;
    thread->call_site = facts->site;
    add_segment(pass, thread, begin->time_ns, facts->region);
    thread->mpi.previous_call = thread->mpi.call.segment;
    thread->mpi.call = (struct mpi_call){.segment = timeline_last_segment(&thread->mpi.timeline),
                                         .meaning = facts->meaning};
    thread->mpi.partners.count = thread->mpi.exchanges.count = 0;
    thread->found_before = thread->mpi.found.count;
    if (facts->meaning.kind == KIND_FINALIZE) {
        pass->finalize_ns = MIN(pass->finalize_ns, begin->time_ns);
        thread->is_followed = false;
        thread->has_stopped = true;
    }
}

/* OpenMP's spans, and a tracer's own extent, would take the place of names that say more. */
static bool names_no_region(struct meaning meaning)
{
    return meaning.kind == KIND_FLOW || meaning.kind == KIND_PROFILER ||
           meaning.library == LIBRARY_OPENMP;
}

static void take_begin(struct mpi_pass *pass, struct thread_state *thread,
                       const struct event *begin)
{
    struct site_facts *facts = learn_site(pass, begin);

    mail_check(pass->mail,
               ARRAY_PUSH(thread->open, (struct open_slice){facts, begin->time_ns, thread->region,
                                                            thread->what_ifs}));
    if (!thread->is_followed || thread->call_depth || names_no_region(facts->meaning))
        return;
    if (facts->is_call)
        enter_call(pass, thread, facts, begin);
    else
        change_span(pass, thread, begin->time_ns, facts->region,
                    thread->what_ifs | facts->what_ifs);
}

void mpi_pass_add_starvations(struct mpi_pass *pass, struct thread_state *thread, int64_t end_ns)
{
    struct timeline *timeline = &thread->mpi.timeline;
    uint32_t call = thread->mpi.call.segment, previous = thread->mpi.previous_call;
    uint32_t borders[] = {previous + (previous > 0), thread->first_polls ?: call, call, call + 1};

    for (int part = 0; part < OFF_CPU_PART_COUNT; part++) {
        int64_t preempted_ns = thread->off_cpu[part].preempted_ns;
        int64_t from_ns = MAX(timeline->starts.items[borders[part]], pass->rank->start_ns);
        int64_t to_ns =
            part == OFF_CPU_IN_CALL ? end_ns : timeline->starts.items[borders[part + 1]];

        if (preempted_ns > 0 && to_ns > from_ns)
            mail_check(pass->mail, ARRAY_PUSH(timeline->starvations,
                                              (struct starvation){
                                                  {borders[part], borders[part + 1] - 1},
                                                  (float)preempted_ns / (float)(to_ns - from_ns)}));
    }
}

static bool is_judged(const struct mpi_pass *pass, int64_t from_ns, int64_t to_ns)
{
    return from_ns >= pass->options->judged.from_ns && to_ns <= pass->options->judged.to_ns;
}

static bool take_control(struct mpi_pass *pass, const struct event *end)
{
    struct period pause = {pass->paused_ns, end->time_ns};

    if (end->tag == 0)
        pass->paused_ns = MIN(pass->paused_ns, end->time_ns);
    if (end->tag != 1 || pause.from_ns == INT64_MAX)
        return true;
    pass->paused_ns = INT64_MAX;
    return left_out_add(&pass->timelines->left_out, pause);
}

static bool take_one_sided(struct mpi_pass *pass, struct thread_state *thread,
                           const struct site_facts *facts, const struct event *end)
{
    enum site_kind kind = facts->meaning.kind;
    const struct off_cpu *before = &thread->off_cpu[OFF_CPU_BEFORE_CALL];
    bool moves_data = kind >= KIND_WINDOW_PUT && kind <= KIND_WINDOW_ACCUMULATE && end->peer >= 0 &&
                      is_judged(pass, end->time_ns, end->time_ns);

    return (!moves_data ||
            traffic_add(kind == KIND_WINDOW_GET ? &pass->by_sender : &pass->by_target,
                        &pass->totals->by_size, end->peer, end->bytes)) &&
           mpi_windows_take_end(&thread->mpi, &pass->shared, &thread->window_loop, facts->site, end,
                                before->preempted_ns + before->blocked_ns);
}

/* For a call that has neither received nor completed anything. */
static bool awaits_unknown_partner(const struct mpi_pass *pass, struct meaning meaning,
                                   const struct event *end)
{
    /* Its request comes from a function that we do not wrap, or from a call that was hidden. */
    if (meaning.kind == KIND_WAIT)
        return pass->names_requests || pass->may_lack_partners;
    return pass->may_lack_partners &&
           (meaning.kind == KIND_PROBE || (kind_of_call(meaning) == REGION_BLOCKING_MESSAGE &&
                                           (meaning.kind != KIND_SEND || !end->comm)));
}

static bool take_other_call(struct mpi_pass *pass, struct thread_state *thread,
                            const struct event *end)
{
    struct mpi_thread *mpi = &thread->mpi;
    enum site_kind kind = mpi->call.meaning.kind;
    int64_t start_ns = mpi->timeline.starts.items[thread->polls.first ?: mpi->call.segment];
    bool has_memory = LIKELY(end->time_ns - start_ns < LONG_CALL_NS) ||
                      mpi_requests_await_partners(mpi, &pass->shared, start_ns, end->time_ns);

    for (size_t i = 0; has_memory && i < mpi->partners.count; i++)
        has_memory = mpi_requests_add_late_sender(mpi, mpi->partners.items[i]);
    if ((kind == KIND_PROBE || kind == KIND_POLL) && !mpi->call.has_found && end->comm)
        return has_memory && mpi_requests_take_probe(mpi, end);
    if (!mpi->call.has_found && awaits_unknown_partner(pass, mpi->call.meaning, end))
        return has_memory && timeline_mark_unmatched(&mpi->timeline, mpi->call.segment);
    if (kind == KIND_EXCHANGE)
        return has_memory && timeline_add_beat(&mpi->timeline, mpi->call.segment, BEAT_EXCHANGE);
    return has_memory && (kind != KIND_CONTROL || take_control(pass, end));
}

static bool add_dependencies(struct mpi_pass *pass, struct thread_state *thread,
                             const struct site_facts *facts, const struct event *end)
{
    const struct comm *tested =
        facts->meaning.kind == KIND_POLL ? process_comm(pass->process, end->comm) : NULL;

    if (kind_is_one_sided(facts->meaning.kind) || (tested && tested->kind == COMM_OF_WINDOW))
        return take_one_sided(pass, thread, facts, end);
    if (UNLIKELY(thread->window_loop.calls) &&
        !mpi_windows_end_loop(&thread->mpi, &thread->window_loop))
        return false;
    return facts->is_collective ? mpi_collectives_take_end(&thread->mpi, &pass->shared, end)
                                : take_other_call(pass, thread, end);
}

/* A poll that has ended an idle loop, now or earlier, would wait for what it has found. */
static void place_found(struct thread_state *thread, struct site_facts *facts)
{
    struct mpi_thread *mpi = &thread->mpi;

    if (facts->meaning.kind != KIND_POLL) {
        mpi_requests_claim_found(mpi);
        return;
    }
    facts->has_waited |= mpi->call.has_waited;
    if (facts->has_waited)
        mpi->found.count = thread->found_before;
}

static void leave_call(struct mpi_pass *pass, struct thread_state *thread,
                       const struct open_slice *call, const struct event *end)
{
    struct site_facts *facts = call->facts;
    struct mpi_thread *mpi = &thread->mpi;

    thread->call_depth = 0;
    if (end->flags & EVENT_UNFINISHED) {
        thread->is_followed = false;
        thread->has_stopped = true;
        return;
    }
    if (facts->meaning.kind == KIND_INIT)
        pass->rank->start_ns = end->time_ns;
    else
        thread->mpi_ns += end->time_ns - call->begin_ns + 1;
    if (!facts->is_local)
        mail_check(pass->mail, add_dependencies(pass, thread, facts, end));
    /* A test of a request that was complete already does nothing. */
    bool is_local = facts->is_local || (facts->meaning.kind == KIND_POLL && !mpi->call.has_found);

    if (UNLIKELY(thread->was_off_cpu))
        mpi_pass_add_starvations(pass, thread, end->time_ns);
    if (UNLIKELY(thread->polls.first))
        mail_check(pass->mail, mpi_polls_take_end(mpi, &thread->polls, facts->site, end->time_ns,
                                                  is_local, thread->off_cpu));
    if (UNLIKELY(mpi->found.count) && !is_local)
        place_found(thread, facts);
    if (is_local)
        mail_check(pass->mail,
                   mpi_gaps_pass_local_call(&thread->gaps, facts->site, mpi->call.segment));
    else
        mpi_gaps_name(pass->timelines, &mpi->timeline, &thread->gaps, facts->site, &facts->gaps,
                      mpi->call.segment);
    add_segment(pass, thread, end->time_ns, thread->region);
    if (UNLIKELY(thread->was_off_cpu))
        memset(thread->off_cpu, 0, sizeof thread->off_cpu);
    thread->was_off_cpu = false;
    thread->first_polls = 0;
}

static void end_step(struct mpi_pass *pass, const struct thread_state *thread,
                     const struct open_slice *slice, const struct event *end)
{
    for (size_t i = thread->open.count; i--;)
        if (thread->open.items[i].facts->is_step)
            return;
    struct step_time step = {steps_take_number(&pass->steps, slice->facts->site, end),
                             end->time_ns - slice->begin_ns};

    if (!(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED)) &&
        is_judged(pass, slice->begin_ns, end->time_ns))
        mail_check(pass->mail, ARRAY_PUSH(pass->steps.times, step));
}

static void count_call_on_file(struct mpi_pass *pass, const struct open_slice *slice,
                               const struct event *end)
{
    struct explained *explained = &pass->totals->explained;

    if (slice->facts->meaning.library != LIBRARY_POSIX)
        explained->file_bytes += (double)MAX(end->bytes, 0);
    else if (is_judged(pass, slice->begin_ns, end->time_ns))
        explained->blocked_ns += (double)(end->time_ns - slice->begin_ns);
}

static void take_end(struct mpi_pass *pass, struct thread_state *thread, const struct event *end)
{
    if (!thread->open.count)
        return;
    const struct open_slice *slice = &thread->open.items[--thread->open.count];

    if (UNLIKELY(slice->facts->is_step))
        end_step(pass, thread, slice, end);
    if (UNLIKELY(kind_is_on_file(slice->facts->meaning.kind)))
        count_call_on_file(pass, slice, end);
    if (thread->call_depth == thread->open.count + 1)
        call_log_add(pass, thread, slice->facts, thread->mpi.call.segment, slice->begin_ns, end);
    if (!thread->is_followed || names_no_region(slice->facts->meaning))
        return;
    if (thread->call_depth == thread->open.count + 1)
        leave_call(pass, thread, slice, end);
    else if (!thread->call_depth)
        change_span(pass, thread, end->time_ns, slice->outer_region, slice->outer_what_ifs);
}

static void take_polls(struct mpi_pass *pass, struct thread_state *thread,
                       const struct event *polls)
{
    struct site_facts *facts = learn_site(pass, polls);
    struct timeline *timeline = &thread->mpi.timeline;

    if (!facts->failed_region) {
        char name[128];

        snprintf(name, sizeof name, "failed %.100s", site_name(facts->site));
        facts->failed_region = regions_add(&pass->timelines->regions, name, REGION_LOCAL_CALL);
    }
    if (!mail_check(pass->mail,
                    facts->failed_region != NO_REGION &&
                        timeline_add_segment(timeline, polls->time_ns, facts->failed_region)))
        return;
    thread->first_polls = thread->first_polls ?: timeline_last_segment(timeline);
    call_log_add(pass, thread, facts, timeline_last_segment(timeline), polls->time_ns, polls);
    thread->mpi_ns += polls->estimated_ns + 1;
    mpi_polls_take_run(&thread->mpi, &thread->polls, polls);
    add_segment(pass, thread, polls->time_ns + polls->estimated_ns, thread->region);
}

static bool take_within_call(struct mpi_pass *pass, struct thread_state *thread,
                             const struct event *event)
{
    struct mpi_thread *mpi = &thread->mpi;

    if (event->kind == EVENT_PARTNER)
        return ARRAY_PUSH(mpi->partners, event->peer);
    if (!mpi_requests_take(mpi, &pass->shared, event))
        return false;
    return event->kind != EVENT_START || mpi->call.meaning.kind != KIND_START ||
           !(event->flags & EVENT_IS_COLLECTIVE) ||
           mpi_collectives_take_start(mpi, &pass->shared, event);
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
    } else if (event->kind == EVENT_OFF_CPU) {
        if (thread->call_depth && event->request < OFF_CPU_PART_COUNT) {
            thread->off_cpu[event->request] =
                (struct off_cpu){event->preempted_ns, event->blocked_ns};
            thread->was_off_cpu = true;
            if (event->request != OFF_CPU_BEFORE_CALL &&
                is_judged(pass, event->time_ns, event->time_ns))
                pass->totals->explained.blocked_ns += (double)event->blocked_ns;
        }
    } else if (!event_has_site(event) && !(event->flags & EVENT_HIDDEN)) {
        if (event->kind == EVENT_RECEIVE && is_judged(pass, event->time_ns, event->time_ns))
            mail_check(pass->mail, traffic_add(&pass->by_sender, &pass->totals->by_size,
                                               event->peer, event->bytes));
        if (thread->is_followed && thread->call_depth)
            mail_check(pass->mail, take_within_call(pass, thread, event));
    }
}

void mpi_pass_take(struct mpi_pass *pass, const struct event *events, size_t count)
{
    struct rank_timelines *rank = pass->rank;

    rank->start_ns = MIN(rank->start_ns, events[0].time_ns);
    for (size_t i = 0; i < count && !pass->mail->failed_here; i++) {
        if (UNLIKELY(events[i].time_ns >= pass->timelines->until_ns))
            continue;
        rank->end_ns = MAX(rank->end_ns, events[i].time_ns);
        take(pass, &events[i]);
    }
}
