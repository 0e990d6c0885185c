#include "analysis/waits/waits.h"

#include "analysis/waits/arrivals.h"
#include "analysis/waits/cropping.h"

#include <string.h>

static void swap(struct dependency *a, struct dependency *b)
{
    struct dependency was_a = *a;

    *a = *b;
    *b = was_a;
}

static bool has_length(const struct timeline *timeline, const struct dependency *dependency)
{
    return wait_end_ns(timeline, dependency) > timeline->starts.items[dependency->segment];
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct dependency *)a)->segment,
                   ((const struct dependency *)b)->segment);
}

static size_t ordered_count(const struct dependency *waits, size_t count)
{
    size_t ordered = count > 0;

    while (ordered < count && waits[ordered - 1].segment <= waits[ordered].segment)
        ordered++;
    return ordered;
}

/* Most are in order already. Only those after them are sorted, and then merged in. */
static bool sort_by_segment(struct dependency *waits, size_t count)
{
    size_t ordered = ordered_count(waits, count), left = count - ordered;

    if (!left)
        return true;
    if (ordered_count(waits + ordered, left) < left)
        qsort(waits + ordered, left, sizeof *waits, compare_segments);
    struct dependency *rest = malloc(left * sizeof *rest);

    if (!rest)
        return false;
    memcpy(rest, waits + ordered, left * sizeof *rest);
    while (left)
        waits[--count] = ordered && waits[ordered - 1].segment > rest[left - 1].segment
                             ? waits[--ordered]
                             : rest[--left];
    free(rest);
    return true;
}

/* A segment waits for the latest of its partners, and for a receiver only if for nothing else. The
 * rest breaks ties, so that the order of the mail cannot. */
static bool outweighs(const struct timelines *timelines, const struct timeline *timeline,
                      const struct dependency *a, const struct dependency *b)
{
    const struct series *series = timelines->series.items;

    return (COMPARE(b->state == WAIT_LATE_RECEIVER, a->state == WAIT_LATE_RECEIVER)
                ?: COMPARE(wait_end_ns(timeline, a), wait_end_ns(timeline, b))
                ?: COMPARE(b->cause, a->cause)
                ?: COMPARE(a->arrival_ns, b->arrival_ns)
                ?: COMPARE(b->state, a->state)
                ?: COMPARE(series[a->series].id, series[b->series].id)) > 0;
}

static bool may_be_wait(const struct timeline *timeline, const struct dependency *dependency)
{
    return dependency->can_wait && dependency->state != NO_WAIT_STATE &&
           (dependency->synchronises || has_length(timeline, dependency));
}

/* Moves all that may be waits, also those of the overflow, to the start of the dependencies. */
static bool put_candidates_first(struct timeline *timeline, size_t *count)
{
    dependency_list *all = &timeline->dependencies, *overflow = &timeline->overflow;
    size_t found = 0, left = 0;

    for (size_t i = 0; i < all->count; i++)
        if (may_be_wait(timeline, &all->items[i]))
            swap(&all->items[found++], &all->items[i]);
    for (size_t i = 0; i < overflow->count; i++) {
        struct dependency added = overflow->items[i];

        if (!may_be_wait(timeline, &added)) {
            overflow->items[left++] = added;
        } else if (found < all->count) {
            overflow->items[left++] = all->items[found];
            all->items[found++] = added;
        } else if (ARRAY_PUSH(*all, added)) {
            found++;
        } else {
            return false;
        }
    }
    overflow->count = left;
    *count = found;
    return true;
}

static bool put_waits_first(const struct timelines *timelines, struct timeline *timeline)
{
    size_t candidates, kept = 0;

    if (!put_candidates_first(timeline, &candidates) ||
        !sort_by_segment(timeline->dependencies.items, candidates))
        return false;
    struct dependency *all = timeline->dependencies.items;

    for (size_t i = 0; i < candidates; i++) {
        struct dependency *last = kept ? &all[kept - 1] : NULL;

        if (last && last->segment == all[i].segment) {
            if (outweighs(timelines, timeline, &all[i], last))
                swap(last, &all[i]);
        } else if (!last || !last->outlasts_segment ||
                   wait_end_ns(timeline, &all[i]) >= wait_end_ns(timeline, last)) {
            swap(&all[kept++], &all[i]);
        }
    }
    timeline->wait_count = kept;
    return true;
}

static bool mark_waiting_segments(struct timeline *timeline)
{
    uint64_t *bits = timeline->waiting_segments =
        calloc(timeline->regions.count / 64 + 1, sizeof *bits);

    for (size_t i = 0; bits && i < timeline->wait_count; i++) {
        const struct dependency *wait = &timeline->dependencies.items[i];
        uint32_t segment = wait->segment;
        uint32_t end =
            i + 1 < timeline->wait_count ? wait[1].segment : (uint32_t)timeline->regions.count;

        do
            bits[segment / 64] |= UINT64_C(1) << segment % 64;
        while (wait->outlasts_segment && ++segment < end &&
               timeline->starts.items[segment] < wait->arrival_ns);
    }
    return bits;
}

static int64_t proven_waiting_ns(const struct timelines *timelines, const struct timeline *timeline)
{
    int64_t waiting_ns = 0;

    for (size_t i = 0; i < timeline->wait_count; i++) {
        const struct dependency *wait = &timeline->dependencies.items[i];
        int64_t length_ns = wait_end_ns(timeline, wait) - wait_begin_ns(timeline, wait);

        waiting_ns += wait_is_proven(timelines, length_ns) ? length_ns : 0;
    }
    return waiting_ns;
}

bool waits_find(struct timelines *timelines, struct period judged, int64_t *waiting_ns)
{
    *waiting_ns = 0;
    if (!arrivals_resolve(timelines) || !cropping_apply(timelines, judged))
        return false;
    for (size_t i = 0; i < timelines->own.count; i++) {
        struct timeline *timeline = timelines->own.items[i];

        if (mail_check(timelines->mail,
                       put_waits_first(timelines, timeline) && mark_waiting_segments(timeline)) &&
            timeline->is_main)
            *waiting_ns += proven_waiting_ns(timelines, timeline);
    }
    return mail_sum(timelines->mail, waiting_ns, 1);
}

static bool is_in_segment_up_to(const void *waits, size_t index, int64_t segment)
{
    return ((const struct dependency *)waits)[index].segment <= segment;
}

size_t waits_begun_before(struct timeline *timeline, int64_t time_ns, size_t hint)
{
    const struct dependency *waits = timeline->dependencies.items;
    size_t count = gallop(waits, timeline->wait_count, hint,
                          timeline_segment_at(timeline, time_ns - 1), is_in_segment_up_to);

    while (count && wait_begin_ns(timeline, &waits[count - 1]) >= time_ns)
        count--;
    return count;
}

const char *wait_state_name(enum wait_state state)
{
    static const char *const names[WAIT_STATE_COUNT] = {
        [WAIT_LATE_SENDER] = "late_sender",
        [WAIT_LATE_RECEIVER] = "late_receiver",
        [WAIT_AT_BARRIER] = "barrier",
        [WAIT_ALL_TO_ALL] = "all_to_all",
        [WAIT_LATE_BROADCAST] = "late_broadcast",
        [WAIT_EARLY_REDUCE] = "early_reduce",
        [WAIT_EARLY_SCAN] = "early_scan",
        [WAIT_NONBLOCKING_COLLECTIVE] = "nonblocking_collective",
        [WAIT_NEIGHBOUR_COLLECTIVE] = "neighbour_collective",
        [WAIT_AT_WINDOW] = "window_collective",
        [WAIT_LATE_POST] = "late_post",
        [WAIT_LATE_COMPLETE] = "late_complete",
        [WAIT_FOR_LOCK] = "lock",
        [WAIT_FOR_PROGRESS] = "progress",
        [WAIT_LATE_UPDATE] = "late_update",
        [WAIT_AT_FILE] = "file_collective",
        [WAIT_AT_END] = "end_of_run",
    };

    return names[state];
}
