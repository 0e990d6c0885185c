#include "trace/pipeline/window.h"

#include "base/binary_search.h"
#include "trace/pipeline/job.h"

#include <string.h>

enum {
    EVENTS_PER_MEMBER = 1 << 18,
    WINDOW_LEAST = 512,
    WINDOW_MOST = 1 << 15,
    DETAIL_BYTES_PER_MEMBER = 16 << 20,
    READ_BATCH = 256
};

static void free_details(struct window *window, size_t end)
{
    for (size_t i = window->first; window->detail_bytes && i < end; i++) {
        const struct details *details = event_details(&window->events.items[i]);

        if (details)
            window->detail_bytes -= details_span(details);
        free((void *)details);
    }
}

/* The reader's last only until it reads again. */
static bool copy_details(struct window *window, struct event *event)
{
    if (!(event->details = details_copy(event->details))) {
        event->flags &= (uint16_t)~EVENT_HAS_DETAILS;
        return false;
    }
    window->detail_bytes += details_span(event->details);
    return true;
}

static void drop_due(struct window *window)
{
    size_t gone = window->due, left = window->events.count - gone;

    free_details(window, gone);
    window->first = gone;
    window->fresh = window->active;
    /* Moving only when more is gone than is left keeps the cost per event constant. */
    if (!gone || gone < left)
        return;
    memmove(window->events.items, window->events.items + gone, left * sizeof(struct event));
    memmove(window->timings.items, window->timings.items + gone, left * sizeof(struct timing));
    window->events.count = left;
    window->dropped_before += gone;
    window->fresh = window->active -= gone;
    window->first = window->due = 0;
}

static bool read_batch(struct job_rank *rank)
{
    struct window *window = &rank->window;
    size_t start = window->events.count;

    if (!ARRAY_RESERVE(window->events, start + READ_BATCH) ||
        !ARRAY_RESERVE(window->timings, start + READ_BATCH))
        return false;
    struct event *events = window->events.items;
    size_t end = start + rank->reader->read(rank->reader, events + start, READ_BATCH);
    int64_t latest_ns = start || window->dropped_before ? window->latest_ns : NO_TIME;
    struct timing *timings = window->timings.items;

    for (size_t i = start; !rank->is_reference && i < end; i++)
        events[i].time_ns += clock_model_offset(&rank->clock, events[i].time_ns);
    for (size_t i = start; i < end; i++) {
        if (UNLIKELY(events[i].flags & EVENT_HAS_DETAILS))
            rank->reader->out_of_memory |= !copy_details(window, &events[i]);
        events[i].time_ns = latest_ns = MAX(latest_ns, events[i].time_ns);
        timings[i] = (struct timing){latest_ns, NO_TIME};
    }
    window->latest_ns = latest_ns;
    window->events.count = end;
    window->exhausted = end == start;
    return !rank->reader->out_of_memory;
}

/* Returns the time up to which this rank can finish its events: as far as it can also show
 * everything within the slack after. A burst too dense for that goes with less foresight. */
static int64_t fill(struct job *job, struct job_rank *rank)
{
    struct window *window = &rank->window;
    size_t usual = MAX(MIN(EVENTS_PER_MEMBER / job->rank_count, WINDOW_MOST), WINDOW_LEAST);
    size_t most = MAX(2 * usual, (size_t)8192);

    while (!window->exhausted) {
        size_t held = window->events.count - window->first;
        bool is_heavy = held >= WINDOW_LEAST &&
                        window->detail_bytes > DETAIL_BYTES_PER_MEMBER / job->rank_count;
        if (held >= usual || is_heavy) {
            int64_t middle_ns = window->timings.items[window->first + held / 2].aligned_ns;
            if (held >= most || is_heavy || middle_ns <= window->latest_ns - job->slack_ns)
                return MAX(middle_ns, window->latest_ns - job->slack_ns);
        }
        if (!job_check(job, read_batch(rank)))
            break;
    }
    return INT64_MAX;
}

static bool is_at_or_before(const void *timings, size_t index, int64_t time_ns)
{
    return ((const struct timing *)timings)[index].aligned_ns <= time_ns;
}

static size_t first_after(const struct window *window, size_t low, int64_t time_ns)
{
    return lower_bound(window->timings.items, low, window->events.count, time_ns, is_at_or_before);
}

bool windows_advance(struct job *job, int64_t *horizon_ns)
{
    enum {
        NEGATED_HORIZON,
        ANY_LEFT,
        VALUE_COUNT
    };
    int64_t values[VALUE_COUNT] = {-INT64_MAX, false}, reach_ns;

    FOR_EACH_RANK(job, rank)
    {
        drop_due(&rank->window);
        int64_t possible_ns = fill(job, rank);
        values[NEGATED_HORIZON] = MAX(values[NEGATED_HORIZON], -possible_ns);
        values[ANY_LEFT] |= !window_is_finished(&rank->window);
    }
    if (!job_agree(job, values, VALUE_COUNT) || !values[ANY_LEFT])
        return false;
    *horizon_ns = -values[NEGATED_HORIZON];
    if (__builtin_add_overflow(*horizon_ns, job->slack_ns, &reach_ns))
        reach_ns = INT64_MAX;
    FOR_EACH_RANK(job, rank)
    {
        struct window *window = &rank->window;
        window->due = first_after(window, window->first, *horizon_ns);
        window->active = first_after(window, window->active, reach_ns);
    }
    return true;
}

void window_free(struct window *window)
{
    free_details(window, window->events.count);
    ARRAY_FREE(window->events);
    ARRAY_FREE(window->timings);
    *window = (struct window){0};
}
