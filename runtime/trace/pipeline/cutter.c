#include "trace/pipeline/cutter.h"

#include "base/compiler.h"

enum {
    LEAST_SLACK_NS = 1000000
};

struct cut_slice {
    size_t first_held;
    uint32_t site;
    uint16_t flags;
    bool is_shown, is_call;
};

struct cut_thread {
    enum {
        BEFORE_RANGE,
        IN_RANGE,
        PAST_RANGE
    } stage;
    bool is_named_track;
    ARRAY(struct cut_slice) open;
    size_t open_calls;
    size_t later_depth; /* of the open slices that began past the range */

    /* The events of open slices that take no time. Formats differ in where in its call they put
     * such an event, so it waits for the end, and is kept if the call is. */
    cut_events held;
    cut_events earlier_sends; /* of the open call, before the range */
    struct event
        last_polls;  /* the last run of them up to the end of the range, if nothing followed */
    cut_events tail; /* for the end of the range; it owns their details */

    /* When each off_cpu_part of the next or the open call starts, or INT64_MAX. */
    int64_t part_starts_ns[OFF_CPU_PART_COUNT];
};

static void start_parts(struct cut_thread *thread, int64_t time_ns)
{
    thread->part_starts_ns[OFF_CPU_BEFORE_CALL] = time_ns;
    thread->part_starts_ns[OFF_CPU_AMONG_POLLS] = INT64_MAX;
}

void cutter_start(struct cutter *cutter, const struct selection *selection,
                  const struct process *process, int64_t origin_ns, int64_t slack_ns)
{
    *cutter = (struct cutter){
        .selection = selection,
        .process = process,
        .from_ns = selection->from_ns ? origin_ns + selection->from_ns : INT64_MIN,
        .to_ns = selection->to_ns ? origin_ns + selection->to_ns : INT64_MAX,
        .shows_messages = selection_has_category(selection, "mpi"),
        .shows_site = calloc(process->sites.count + 1, sizeof(bool)),
        .site_count = process->sites.count,
        .first_ns = INT64_MAX,
        .slack_ns = MAX(slack_ns, LEAST_SLACK_NS),
    };
    if (!selection->from_ns ||
        __builtin_add_overflow(cutter->from_ns, cutter->slack_ns, &cutter->all_entered_ns))
        cutter->all_entered_ns = INT64_MAX;
    cutter->out_of_memory =
        !cutter->shows_site || !ARRAY_EXTEND(cutter->threads, process->threads.count);
    for (size_t i = 0; i < cutter->threads.count; i++) {
        cutter->threads.items[i].is_named_track = process->threads.items[i].kind == TRACK_NAMED;
        start_parts(&cutter->threads.items[i], INT64_MIN);
    }
    for (size_t i = 0; cutter->shows_site && i <= process->sites.count; i++)
        cutter->shows_site[i] = selection_has_category(
            selection, site_category(i < process->sites.count ? &process->sites.items[i] : NULL));
}

static bool shows(const struct cutter *cutter, uint32_t site)
{
    return cutter->shows_site[MIN(site, cutter->site_count)];
}

static void add(struct cutter *cutter, cut_events *list, struct event event)
{
    cutter->out_of_memory |= !ARRAY_PUSH(*list, event);
}

/* Unless it lies before the range. */
static void keep(struct cutter *cutter, struct cut_thread *thread, struct event event)
{
    if (thread->stage == IN_RANGE)
        add(cutter, &cutter->kept, event);
    if (thread->stage != PAST_RANGE)
        return;
    if (!ARRAY_RESERVE(thread->tail, thread->tail.count + 1) ||
        (event_details(&event) && !(event.details = details_copy(event.details))))
        cutter->out_of_memory = true;
    else
        thread->tail.items[thread->tail.count++] = event;
}

static struct event edge_of(const struct cutter *cutter, const struct cut_thread *thread,
                            enum event_kind kind, int64_t time_ns)
{
    return event_at(time_ns, (uint32_t)(thread - cutter->threads.items), kind);
}

/* How much of a stretch lies in the range, from 0 to 1. */
static double share_in_range(const struct cutter *cutter, int64_t start_ns, int64_t end_ns)
{
    if (start_ns >= cutter->from_ns && end_ns <= cutter->to_ns)
        return 1;
    double inside = (double)MIN(end_ns, cutter->to_ns) - (double)MAX(start_ns, cutter->from_ns);

    return inside > 0 ? inside / ((double)end_ns - (double)start_ns) : 0;
}

static int64_t scaled(int64_t value, double share)
{
    return share < 1 ? (int64_t)((double)value * share) : value;
}

/* A rank that is still polling should not look idle. It gets the range's share of the run. */
static void keep_polls(struct cutter *cutter, struct event polls, int64_t next_event_ns)
{
    int64_t start_ns = MAX(polls.time_ns, cutter->from_ns);
    int64_t end_ns = MIN(polls.time_ns + polls.observed_ns, MIN(cutter->to_ns, next_event_ns));

    if (!shows(cutter, polls.site) || (start_ns > polls.time_ns && end_ns <= start_ns))
        return;
    if (end_ns - start_ns < polls.observed_ns) {
        double share = (double)(end_ns - start_ns) / (double)polls.observed_ns;

        polls.time_ns = start_ns;
        polls.observed_ns = end_ns - start_ns;
        polls.estimated_ns = MIN(scaled(polls.estimated_ns, share), polls.observed_ns);
        polls.calls = (uint64_t)scaled((uint32_t)polls.calls, share);
        polls.flags |= EVENT_CLIPPED;
    }
    if (polls.time_ns + polls.estimated_ns > cutter->to_ns)
        polls.estimated_ns = cutter->to_ns - polls.time_ns;
    add(cutter, &cutter->kept, polls);
}

static void enter_range(struct cutter *cutter, struct cut_thread *thread, int64_t next_event_ns)
{
    int64_t steps_left = (int64_t)(thread->open.count + thread->earlier_sends.count);

    thread->stage = IN_RANGE;
    for (size_t i = 0; i < thread->open.count; i++) {
        struct cut_slice *slice = &thread->open.items[i];
        struct event begin =
            edge_of(cutter, thread, EVENT_BEGIN, cutter->from_ns - STEP_NS * steps_left--);
        begin.site = slice->site;
        begin.flags = slice->flags;
        slice->flags |= EVENT_CLIPPED;
        if (slice->is_shown)
            keep(cutter, thread, begin);
    }
    for (size_t i = 0; i < thread->earlier_sends.count; i++) {
        thread->earlier_sends.items[i].time_ns = cutter->from_ns - STEP_NS * steps_left--;
        keep(cutter, thread, thread->earlier_sends.items[i]);
    }
    if (thread->last_polls.kind == EVENT_POLLS)
        keep_polls(cutter, thread->last_polls, next_event_ns - STEP_NS);
}

/* A thread that is silent for long would have its begins far out of order, where a reader of only
 * some blocks misses them. The length of a run of polls depends on the thread's next event. */
static void enter_silent_threads(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count; i++) {
        struct cut_thread *thread = &cutter->threads.items[i];

        if (thread->stage == BEFORE_RANGE && thread->last_polls.kind != EVENT_POLLS)
            enter_range(cutter, thread, INT64_MAX);
    }
    cutter->all_entered_ns = INT64_MAX;
}

static void take_begin(struct cutter *cutter, struct cut_thread *thread, const struct event *begin)
{
    enum library library = process_meaning(cutter->process, begin->site).library;
    struct cut_slice slice = {thread->held.count, begin->site, begin->flags,
                              shows(cutter, begin->site), library && library != LIBRARY_OPENMP};

    if (!ARRAY_PUSH(thread->open, slice)) {
        cutter->out_of_memory = true;
        return;
    }
    if (slice.is_call) {
        int64_t *starts_ns = thread->part_starts_ns;

        starts_ns[OFF_CPU_IN_CALL] = begin->time_ns;
        starts_ns[OFF_CPU_AMONG_POLLS] = MIN(starts_ns[OFF_CPU_AMONG_POLLS], begin->time_ns);
        thread->open_calls++;
    }
    if (slice.is_shown)
        keep(cutter, thread, *begin);
}

/* Leaves the range's share of the time without a CPU. False if there is none. */
static bool clip_off_cpu(const struct cutter *cutter, const struct cut_thread *thread,
                         struct event *reading, int64_t call_end_ns)
{
    uint32_t part = MIN(reading->request, OFF_CPU_IN_CALL);
    double share =
        share_in_range(cutter, MAX(thread->part_starts_ns[part], cutter->first_ns),
                       part == OFF_CPU_IN_CALL ? call_end_ns : thread->part_starts_ns[part + 1]);

    reading->preempted_ns = scaled(reading->preempted_ns, share);
    reading->blocked_ns = scaled(reading->blocked_ns, share);
    return reading->preempted_ns || reading->blocked_ns;
}

static void take_end(struct cutter *cutter, struct cut_thread *thread, struct event end)
{
    const struct cut_slice *slice = &thread->open.items[--thread->open.count];

    for (size_t i = slice->first_held; i < thread->held.count; i++) {
        struct event *held = &thread->held.items[i];

        held->time_ns = end.time_ns;
        if (held->kind != EVENT_OFF_CPU || clip_off_cpu(cutter, thread, held, end.time_ns))
            keep(cutter, thread, *held);
    }
    thread->held.count = slice->first_held;
    if (slice->is_call) {
        start_parts(thread, end.time_ns);
        thread->earlier_sends.count = 0;
        thread->open_calls--;
    }
    end.flags |= thread->stage == PAST_RANGE ? EVENT_CLIPPED : slice->flags & EVENT_CLIPPED;
    if (slice->is_shown)
        keep(cutter, thread, end);
}

static void take_receive(struct cutter *cutter, struct cut_thread *thread, struct event receive)
{
    bool is_sent_later = receive.flags & EVENT_HAS_ARROW && receive.sent_ns > cutter->to_ns;

    if (thread->stage != BEFORE_RANGE && !is_sent_later) {
        if (receive.sent_ns < cutter->from_ns ||
            !selection_has_rank(cutter->selection, receive.peer))
            receive.flags &= (uint16_t)~EVENT_HAS_ARROW;
        keep(cutter, thread, receive);
        return;
    }
    if (!thread->open_calls)
        return;
    if (receive.request)
        add(cutter, &thread->held, request_event(&receive, EVENT_COMPLETE, receive.request));
    if (!is_sent_later)
        return;
    struct event partner = request_event(&receive, EVENT_PARTNER, 0);

    partner.peer = receive.peer;
    add(cutter, &thread->held, partner);
}

/* Those on a named track are NCCL's, and go with their slice. */
static bool shows_messages(const struct cutter *cutter, const struct cut_thread *thread)
{
    return thread->is_named_track && thread->open.count
               ? thread->open.items[thread->open.count - 1].is_shown
               : cutter->shows_messages;
}

static void take_event_of_call(struct cutter *cutter, struct cut_thread *thread,
                               const struct event *event)
{
    bool is_shown_message = !(event->flags & EVENT_HIDDEN) &&
                            (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE);

    if (!shows_messages(cutter, thread))
        return;
    if (event->kind >= EVENT_START && thread->open.count)
        add(cutter, &thread->held, *event);
    else if (thread->stage != IN_RANGE && !is_shown_message)
        return;
    else if (event->kind == EVENT_RECEIVE)
        take_receive(cutter, thread, *event);
    else if (thread->stage == BEFORE_RANGE && thread->open_calls)
        add(cutter, &thread->earlier_sends, *event);
    else
        keep(cutter, thread, *event);
}

/* Without the slice that it binds to, a flow would land on another or be an error. */
static bool shows_point(const struct cutter *cutter, const struct cut_thread *thread,
                        const struct event *point)
{
    return shows(cutter, point->site) && (point->kind != EVENT_FLOW || !thread->open.count ||
                                          thread->open.items[thread->open.count - 1].is_shown);
}

static void take(struct cutter *cutter, struct cut_thread *thread, const struct event *event)
{
    switch (event->kind) {
    case EVENT_BEGIN:
        take_begin(cutter, thread, event);
        break;
    case EVENT_END:
        if (thread->open.count)
            take_end(cutter, thread, *event);
        break;
    case EVENT_POLLS:
        thread->part_starts_ns[OFF_CPU_AMONG_POLLS] =
            MIN(thread->part_starts_ns[OFF_CPU_AMONG_POLLS], event->time_ns);
        if (thread->stage == IN_RANGE)
            keep_polls(cutter, *event, INT64_MAX);
        break;
    case EVENT_INSTANT:
    case EVENT_COUNTER:
    case EVENT_FLOW:
    case EVENT_OTHER:
        if (shows_point(cutter, thread, event))
            keep(cutter, thread, *event);
        break;
    default:
        take_event_of_call(cutter, thread, event);
    }
}

/* Only some polls are timed, so a run goes on a little beyond what was observed. */
static bool polls_at_end(const struct cutter *cutter, const struct cut_thread *thread)
{
    const struct event *polls = &thread->last_polls;

    return polls->kind == EVENT_POLLS && shows(cutter, polls->site) &&
           polls->time_ns + polls->observed_ns + polls->observed_ns / 4 >= cutter->to_ns;
}

static bool may_end_polls(const struct cutter *cutter, const struct event *event)
{
    enum site_kind kind = process_meaning(cutter->process, event->site).kind;

    return event->kind == EVENT_BEGIN && (kind == KIND_POLL || kind == KIND_WAIT ||
                                          kind == KIND_PROBE || kind == KIND_WINDOW_WAIT);
}

/* Only a clipped call still matters. */
static void take_past_range(struct cutter *cutter, struct cut_thread *thread,
                            const struct event *event)
{
    if (event->kind != EVENT_POLLS && polls_at_end(cutter, thread)) {
        thread->last_polls = *event;
        if (may_end_polls(cutter, event)) {
            take_begin(cutter, thread, event);
            return;
        }
    }
    if (!thread->open_calls)
        return;
    if (event->kind == EVENT_BEGIN)
        thread->later_depth++;
    else if (thread->later_depth)
        thread->later_depth -= event->kind == EVENT_END;
    else if (event->kind == EVENT_END || !event_has_site(event))
        take(cutter, thread, event);
}

void cutter_take(struct cutter *cutter, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count && !cutter->out_of_memory;
         event++) {
        struct cut_thread *thread = &cutter->threads.items[event->thread];

        cutter->first_ns = MIN(cutter->first_ns, event->time_ns);
        if (event->time_ns > cutter->all_entered_ns)
            enter_silent_threads(cutter);
        if (thread->stage == BEFORE_RANGE && event->time_ns >= cutter->from_ns)
            enter_range(cutter, thread, event->time_ns);
        if (event->time_ns > cutter->to_ns)
            thread->stage = PAST_RANGE;
        if (thread->stage == PAST_RANGE) {
            take_past_range(cutter, thread, event);
        } else {
            thread->last_polls = *event;
            take(cutter, thread, event);
        }
    }
}

/* Ends all but the outermost `depth` of the open slices, as if that was before the range. */
static void drop_slices(struct cut_thread *thread, size_t depth, int64_t time_ns)
{
    while (thread->open.count > depth) {
        const struct cut_slice *slice = &thread->open.items[--thread->open.count];

        thread->held.count = slice->first_held;
        thread->open_calls -= slice->is_call;
    }
    thread->earlier_sends.count = 0;
    thread->last_polls.kind = EVENT_END;
    start_parts(thread, time_ns);
}

size_t cutter_skip(struct cutter *cutter, const struct event *events, size_t count)
{
    if (cutter->out_of_memory)
        return count;
    struct cut_thread *thread = &cutter->threads.items[events->thread];
    ptrdiff_t depth = (ptrdiff_t)thread->open.count, lowest = depth;
    uint32_t threads = 0;
    size_t skipped = 0;

    /* Repair keeps the events of threads in order but for a small slack. */
    if (events->time_ns > cutter->to_ns && events->time_ns - cutter->to_ns > cutter->slack_ns &&
        !cutter_needs_more(cutter))
        return count;
    if (thread->stage != BEFORE_RANGE || events[count - 1].time_ns >= cutter->from_ns)
        return 0;
    /* Up to the last end at the lowest depth, all that has begun has ended too. */
    for (size_t i = 0; i < count; i++) {
        bool is_end = events[i].kind == EVENT_END;

        threads |= events[i].thread ^ events->thread;
        depth += (events[i].kind == EVENT_BEGIN) - is_end;
        skipped = is_end && depth <= lowest ? i + 1 : skipped;
        lowest = MIN(lowest, depth);
    }
    if (threads || !skipped || lowest < 0)
        return 0;
    cutter->first_ns = MIN(cutter->first_ns, events->time_ns);
    drop_slices(thread, (size_t)lowest, events[skipped - 1].time_ns);
    return skipped;
}

bool cutter_needs_more(const struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count; i++)
        if (cutter->threads.items[i].open_calls || polls_at_end(cutter, &cutter->threads.items[i]))
            return true;
    return false;
}

static void leave_range(struct cutter *cutter, struct cut_thread *thread)
{
    int64_t time_ns = cutter->to_ns;

    thread->stage = PAST_RANGE;
    while (thread->open.count) {
        struct event end = edge_of(cutter, thread, EVENT_END, cutter->to_ns);

        end.flags = thread->open.items[thread->open.count - 1].flags;
        take_end(cutter, thread, end);
    }
    for (size_t i = 0; i < thread->tail.count; i++) {
        struct event *event = &thread->tail.items[i];

        event->time_ns = time_ns += event->kind < EVENT_START ? STEP_NS : 0;
        add(cutter, &cutter->kept, *event);
    }
}

void cutter_finish(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count; i++) {
        struct cut_thread *thread = &cutter->threads.items[i];

        if (thread->stage == BEFORE_RANGE && cutter->from_ns != INT64_MIN)
            enter_range(cutter, thread, INT64_MAX);
        if (cutter->to_ns != INT64_MAX)
            leave_range(cutter, thread);
    }
}

void cutter_free(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count; i++) {
        struct cut_thread *thread = &cutter->threads.items[i];

        for (size_t k = 0; k < thread->tail.count; k++)
            free((void *)event_details(&thread->tail.items[k]));
        ARRAY_FREE(thread->open);
        ARRAY_FREE(thread->held);
        ARRAY_FREE(thread->earlier_sends);
        ARRAY_FREE(thread->tail);
    }
    ARRAY_FREE(cutter->threads);
    ARRAY_FREE(cutter->kept);
    free(cutter->shows_site);
}
