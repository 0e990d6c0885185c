#include "trace/pipeline/selection.h"

#include "base/compiler.h"

#include <string.h>

struct cut_slice {
    uint32_t site;
    uint16_t flags;
    bool is_shown;
};

struct cut_thread {
    ARRAY(struct cut_slice) open;
    struct event earlier_polls; /* the last run of them before the range, if nothing followed */
    enum {
        BEFORE_RANGE,
        IN_RANGE,
        PAST_RANGE
    } stage;
    bool is_named_track;
};

bool selection_has_rank(const struct selection *selection, int32_t rank)
{
    for (size_t i = 0; i < selection->ranks.count; i++)
        if (rank >= selection->ranks.items[i].first && rank <= selection->ranks.items[i].last)
            return true;
    return !selection->ranks.count;
}

static bool is_listed(const char *list, const char *name, size_t length)
{
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += strspn(item, ", ");
        if (strncmp(item, name, length) == 0 && (!item[length] || item[length] == ','))
            return true;
    }
    return false;
}

/* An event may be in several, with commas between them. */
bool selection_has_category(const struct selection *selection, const char *category)
{
    for (size_t length;; category += length + 1) {
        length = strcspn(category, ",");
        if (!selection->categories || is_listed(selection->categories, category, length))
            return true;
        if (!category[length])
            return false;
    }
}

void cutter_start(struct cutter *cutter, const struct selection *selection,
                  const struct process *process, int64_t origin_ns)
{
    *cutter = (struct cutter){
        .selection = selection,
        .from_ns = selection->from_ns ? origin_ns + selection->from_ns : INT64_MIN,
        .to_ns = selection->to_ns ? origin_ns + selection->to_ns : INT64_MAX,
        .shows_messages = selection_has_category(selection, "mpi"),
        .shows_site = calloc(process->sites.count + 1, sizeof(bool)),
        .site_count = process->sites.count,
    };
    cutter->out_of_memory =
        !cutter->shows_site || !ARRAY_EXTEND(cutter->threads, process->threads.count);
    for (size_t i = 0; i < cutter->threads.count; i++)
        cutter->threads.items[i].is_named_track = process->threads.items[i].kind == TRACK_NAMED;
    for (size_t i = 0; cutter->shows_site && i <= process->sites.count; i++)
        cutter->shows_site[i] = selection_has_category(
            selection, site_category(i < process->sites.count ? &process->sites.items[i] : NULL));
}

static bool shows(const struct cutter *cutter, uint32_t site)
{
    return cutter->shows_site[MIN(site, cutter->site_count)];
}

static void keep(struct cutter *cutter, struct event event)
{
    cutter->out_of_memory |= !ARRAY_PUSH(cutter->kept, event);
}

static struct event edge_of(const struct cutter *cutter, const struct cut_thread *thread,
                            enum event_kind kind, int64_t time_ns)
{
    return event_at(time_ns, (uint32_t)(thread - cutter->threads.items), kind);
}

/* A rank that is still polling should not look idle. It gets the range's share of the run. */
static void continue_polls(struct cutter *cutter, struct event polls, int64_t next_event_ns)
{
    int64_t end_ns =
        MIN(polls.time_ns + polls.observed_ns, MIN(cutter->to_ns, next_event_ns - STEP_NS));

    if (polls.kind != EVENT_POLLS || end_ns <= cutter->from_ns || !shows(cutter, polls.site))
        return;
    double share = (double)(end_ns - cutter->from_ns) / (double)polls.observed_ns;
    polls.time_ns = cutter->from_ns;
    polls.observed_ns = end_ns - cutter->from_ns;
    polls.estimated_ns = MIN((int64_t)((double)polls.estimated_ns * share), polls.observed_ns);
    polls.calls = (uint64_t)((double)(uint32_t)polls.calls * share);
    polls.flags |= EVENT_CLIPPED;
    keep(cutter, polls);
}

static void enter_range(struct cutter *cutter, struct cut_thread *thread, int64_t next_event_ns)
{
    for (size_t i = 0; i < thread->open.count; i++) {
        struct cut_slice *slice = &thread->open.items[i];
        struct event begin = edge_of(cutter, thread, EVENT_BEGIN,
                                     cutter->from_ns - STEP_NS * (int64_t)(thread->open.count - i));
        begin.site = slice->site;
        begin.flags = slice->flags;
        slice->flags |= EVENT_CLIPPED;
        if (slice->is_shown)
            keep(cutter, begin);
    }
    continue_polls(cutter, thread->earlier_polls, next_event_ns);
    thread->stage = IN_RANGE;
}

static void leave_range(struct cutter *cutter, struct cut_thread *thread)
{
    for (int64_t time_ns = cutter->to_ns; thread->open.count;) {
        const struct cut_slice *slice = &thread->open.items[--thread->open.count];
        struct event end = edge_of(cutter, thread, EVENT_END, time_ns += STEP_NS);
        end.flags = slice->flags | EVENT_CLIPPED;
        if (slice->is_shown)
            keep(cutter, end);
    }
    thread->stage = PAST_RANGE;
}

/* Those on a named track are NCCL's, and go with their slice. */
static bool shows_messages(const struct cutter *cutter, const struct cut_thread *thread)
{
    return thread->is_named_track && thread->open.count
               ? thread->open.items[thread->open.count - 1].is_shown
               : cutter->shows_messages;
}

/* Returns whether the event is shown, as far as that does not depend on its time. */
static bool adapt(struct cutter *cutter, struct cut_thread *thread, struct event *event)
{
    switch (event->kind) {
    case EVENT_BEGIN:
        cutter->out_of_memory |=
            !ARRAY_PUSH(thread->open,
                        (struct cut_slice){event->site, event->flags, shows(cutter, event->site)});
        return shows(cutter, event->site);
    case EVENT_END:
        if (!thread->open.count)
            return false;
        event->flags |= thread->open.items[--thread->open.count].flags & EVENT_CLIPPED;
        return thread->open.items[thread->open.count].is_shown;
    case EVENT_POLLS:
        if (event->time_ns + event->estimated_ns > cutter->to_ns)
            event->estimated_ns = cutter->to_ns - event->time_ns;
        return shows(cutter, event->site);
    case EVENT_INSTANT:
    case EVENT_COUNTER:
    case EVENT_OTHER:
        return shows(cutter, event->site);
    case EVENT_FLOW:
        /* Without the slice that it binds to, it would land on another or be an error. */
        return shows(cutter, event->site) &&
               (!thread->open.count || thread->open.items[thread->open.count - 1].is_shown);
    case EVENT_RECEIVE:
        if (event->sent_ns < cutter->from_ns || !selection_has_rank(cutter->selection, event->peer))
            event->flags &= (uint16_t)~EVENT_HAS_ARROW;
        return shows_messages(cutter, thread);
    default:
        return shows_messages(cutter, thread);
    }
}

void cutter_take(struct cutter *cutter, const struct event *events, size_t count)
{
    for (size_t i = 0; i < count && !cutter->out_of_memory; i++) {
        struct event event = events[i];
        struct cut_thread *thread = &cutter->threads.items[event.thread];

        if (thread->stage == BEFORE_RANGE && event.time_ns >= cutter->from_ns)
            enter_range(cutter, thread, event.time_ns);
        if (thread->stage == BEFORE_RANGE)
            thread->earlier_polls = event;
        if (thread->stage == IN_RANGE && event.time_ns > cutter->to_ns)
            leave_range(cutter, thread);
        if (thread->stage != PAST_RANGE && adapt(cutter, thread, &event) &&
            thread->stage == IN_RANGE)
            keep(cutter, event);
    }
}

void cutter_finish(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count && cutter->to_ns != INT64_MAX; i++) {
        struct cut_thread *thread = &cutter->threads.items[i];
        if (thread->stage == BEFORE_RANGE && cutter->from_ns != INT64_MIN)
            enter_range(cutter, thread, INT64_MAX);
        leave_range(cutter, thread);
    }
}

void cutter_free(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->threads.count; i++)
        ARRAY_FREE(cutter->threads.items[i].open);
    ARRAY_FREE(cutter->threads);
    ARRAY_FREE(cutter->kept);
    free(cutter->shows_site);
}
