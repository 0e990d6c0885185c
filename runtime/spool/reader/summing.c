#include "spool/reader/summing.h"

enum {
    FIRST_COLUMN_TICKS = 1 << 16
};

/* Only damage makes a time larger, and sums of such times cannot overflow. */
#define TICKS_LIMIT (INT64_C(1) << 60)

static void add_to(int64_t *sum, int64_t amount)
{
    *sum = MIN(*sum + MIN(MAX(amount, 0), TICKS_LIMIT), TICKS_LIMIT);
}

static void start_history(struct summing *summing, int64_t time)
{
    summing->sums.history = (struct call_history){time, time, .column = FIRST_COLUMN_TICKS};
    summing->in_calls_since = time;
}

static void lengthen_history(struct call_history *history, int64_t time)
{
    history->end = MAX(history->end, time);
    while (UNLIKELY(history->end - history->start >= history->column * HISTORY_COLUMNS)) {
        for (size_t i = 0; i < HISTORY_COLUMNS; i++)
            history->in_calls[i] = 2 * i < HISTORY_COLUMNS
                                       ? history->in_calls[2 * i] + history->in_calls[2 * i + 1]
                                       : 0;
        history->column *= 2;
    }
}

/* Counts `share` of the stretch as time in calls. */
static void add_to_history(struct summing *summing, int64_t from, int64_t to, double share)
{
    struct call_history *history = &summing->sums.history;

    if (summing->has_ended)
        return;
    lengthen_history(history, to);
    /* The length of a column is a power of two. */
    int shift = __builtin_ctzll((uint64_t)history->column);
    for (int64_t at = MAX(from - history->start, 0), end = to - history->start; at < end;) {
        int64_t next = MIN(((at >> shift) + 1) << shift, end);

        history->in_calls[at >> shift] += (int64_t)(share * (double)(next - at));
        at = next;
    }
}

/* As in `query`, these lie over the other slices, and take nothing of their own time. */
static bool takes_parents_time(const struct process *process, uint32_t site)
{
    enum site_kind kind = process_meaning(process, site).kind;

    return kind != KIND_FLOW && kind != KIND_FRAME && kind != KIND_LOCK_HOLD;
}

static void add_slice(struct summing *summing, const struct process *process,
                      const struct summed_slice *slice, const struct event *end, int64_t length)
{
    slice_stack *stack = &summing->open.items[end->thread];

    if (stack->count)
        add_to(&stack->items[stack->count - 1].in_children,
               takes_parents_time(process, slice->site) ? length : slice->in_children);
    if (slice->site >= summing->sums.by_site.count)
        return;
    struct site_sums *sums = &summing->sums.by_site.items[slice->site];
    sums->least = sums->slices++ ? MIN(sums->least, length) : length;
    sums->most = MAX(sums->most, length);
    sums->calls += end->kind == EVENT_POLLS ? (uint32_t)end->calls : slice->is_call;
    add_to(&sums->total, length);
    add_to(&sums->self, length - slice->in_children);
    if (end->kind == EVENT_END && event_has_envelope(end) && end->bytes >= 0) {
        sums->has_bytes = true;
        add_to(&sums->bytes, end->bytes);
    }
}

static bool begin_slice(struct summing *summing, const struct process *process,
                        const struct event *begin, int64_t time)
{
    bool is_call = begin->flags & EVENT_IS_MPI_TIME;

    if (is_call && !summing->open_calls++)
        summing->in_calls_since = time;
    if (!is_call && process_meaning(process, begin->site).kind == KIND_FINALIZE) {
        add_to_history(summing, time, time, 0);
        summing->has_ended = true;
    }
    return ARRAY_PUSH(summing->open.items[begin->thread],
                      (struct summed_slice){time, 0, begin->site, is_call});
}

static void end_slice(struct summing *summing, const struct process *process,
                      const struct event *end, int64_t time)
{
    slice_stack *stack = &summing->open.items[end->thread];

    if (!stack->count)
        return;
    struct summed_slice slice = stack->items[--stack->count];
    add_slice(summing, process, &slice, end, MAX(time - slice.begin, 0));
    if (slice.is_call && !--summing->open_calls)
        add_to_history(summing, summing->in_calls_since, time, 1);
    if (!slice.is_call && process_meaning(process, slice.site).kind == KIND_INIT)
        start_history(summing, time);
    if (event_is_numbered_collective(end) && end->comm < summing->collectives.count)
        summing->collectives.items[end->comm] = (struct last_collective){slice.site, end->ordinal};
}

static void add_polls(struct summing *summing, const struct process *process,
                      const struct event *polls, int64_t time)
{
    int64_t observed = MAX(polls->observed_ns, polls->estimated_ns);

    add_slice(summing, process, &(struct summed_slice){.site = polls->site}, polls,
              polls->estimated_ns);
    if (!summing->open_calls && observed > 0)
        add_to_history(summing, time, MIN(time + observed, TICKS_LIMIT),
                       (double)polls->estimated_ns / (double)observed);
}

bool summing_take(struct summing *summing, const struct process *process,
                  const struct event *events, size_t count)
{
    int64_t time = 0;

    if (!ARRAY_EXTEND(summing->sums.by_site, process->sites.count) ||
        !ARRAY_EXTEND(summing->open, process->threads.count) ||
        !ARRAY_EXTEND(summing->collectives, process->comms.count))
        return false;
    for (const struct event *event = events; event < events + count; event++) {
        time = MIN(MAX(event->time_ns, 0), TICKS_LIMIT);
        if (UNLIKELY(!summing->sums.history.column))
            start_history(summing, time);
        if (event->kind == EVENT_END)
            end_slice(summing, process, event, time);
        else if (event->kind == EVENT_POLLS)
            add_polls(summing, process, event, time);
        else if (event->kind == EVENT_BEGIN && !begin_slice(summing, process, event, time))
            return false;
    }
    if (count)
        add_to_history(summing, time, time, 0);
    return true;
}

void summing_free(struct summing *summing)
{
    for (size_t i = 0; i < summing->open.count; i++)
        ARRAY_FREE(summing->open.items[i]);
    ARRAY_FREE(summing->open);
    ARRAY_FREE(summing->collectives);
    ARRAY_FREE(summing->sums.by_site);
    *summing = (struct summing){0};
}
