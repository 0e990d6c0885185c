#include "analysis/replay/replayer.h"

#include "base/heap.h"

#include <math.h>
#include <string.h>

enum {
    DIGIT_BITS = 10,
    DIGITS = 1 << DIGIT_BITS,
    /* Consecutive steps lie far apart in memory, so it is fetched this many steps ahead. */
    FETCHED_AHEAD = 24
};

bool replayer_add_timeline(struct replayer *replayer, uint32_t id, uint32_t replica, int64_t end_ns,
                           int64_t idle_ns)
{
    size_t rank = id >> replayer->id_shift;
    struct played_timeline timeline = {id, replica, .position_ns = end_ns};

    for (int lane = 0; lane < LANES; lane++)
        timeline.gains.ns[lane] = idle_ns < 0 ? -INFINITY : -(double)idle_ns;
    if (!ARRAY_EXTEND(replayer->first_places, rank + 1))
        return false;
    if (id == rank << replayer->id_shift)
        replayer->first_places.items[rank] = (uint32_t)replayer->timelines.count;
    return ARRAY_PUSH(replayer->timelines, timeline);
}

ALWAYS_INLINE uint32_t place_of(const struct replayer *replayer, uint32_t id)
{
    return replayer->first_places.items[id >> replayer->id_shift] + id % (1U << replayer->id_shift);
}

bool replayer_add_steps(struct replayer *replayer, uint32_t id, const void *steps, size_t size)
{
    size_t offset = replayer->steps.count;

    if ((offset + size) / sizeof(uint64_t) > UINT32_MAX ||
        !ARRAY_RESERVE(replayer->steps, offset + size))
        return false;
    memcpy(replayer->steps.items + offset, steps, size);
    replayer->steps.count += size;
    return ARRAY_PUSH(replayer->runs, (struct step_run){id, offset, offset + size});
}

static const struct replay_step *step_at(const struct replayer *replayer, size_t offset)
{
    return (const struct replay_step *)(replayer->steps.items + offset);
}

static int compare_runs(const void *a, const void *b)
{
    return COMPARE(((const struct step_run *)a)->id, ((const struct step_run *)b)->id);
}

/* Sorts by one digit of the age, and keeps the order of equals. */
static void sort_by_digit(struct replayer *replayer, int shift)
{
    step_queue from = replayer->queue, to = replayer->spare_queue;
    uint32_t starts[DIGITS + 1] = {0};

    for (size_t i = 0; i < from.count; i++)
        starts[(from.items[i].age_ns >> shift) % DIGITS + 1]++;
    for (size_t digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < from.count; i++)
        to.items[starts[(from.items[i].age_ns >> shift) % DIGITS]++] = from.items[i];
    to.count = from.count;
    replayer->queue = to;
    replayer->spare_queue = from;
}

/* Puts the latest step first. Ties go by the id, so that the order of the mail cannot matter. */
static bool queue_steps(struct replayer *replayer)
{
    struct step_run *first = replayer->runs.items, *end = first + replayer->runs.count;
    int64_t latest_ns = INT64_MIN;
    uint64_t ages = 0;

    qsort(first, replayer->runs.count, sizeof *first, compare_runs);
    for (const struct step_run *run = first; run < end; run++)
        latest_ns = MAX(latest_ns, step_at(replayer, run->first)->end_ns);
    replayer->queue.count = 0;
    for (const struct step_run *run = first; run < end; run++) {
        uint32_t timeline = place_of(replayer, run->id);

        for (size_t offset = run->first; offset < run->end;) {
            const struct replay_step *step = step_at(replayer, offset);
            uint64_t age_ns = (uint64_t)latest_ns - (uint64_t)step->end_ns;

            if (!ARRAY_PUSH(
                    replayer->queue,
                    (struct queued_step){age_ns, (uint32_t)(offset / sizeof(uint64_t)), timeline}))
                return false;
            ages |= age_ns;
            offset += sizeof *step + step->link_count * sizeof *step->links;
        }
    }
    if (!ARRAY_RESERVE(replayer->spare_queue, replayer->queue.count))
        return false;
    for (int shift = 0; shift < 64 && ages >> shift; shift += DIGIT_BITS)
        sort_by_digit(replayer, shift);
    return true;
}

ALWAYS_INLINE void keep_larger(struct gains *restrict gains, const struct gains *restrict other)
{
    for (int lane = 0; lane < LANES; lane++)
        gains->ns[lane] = gains->ns[lane] > other->ns[lane] ? gains->ns[lane] : other->ns[lane];
}

/* Slack is how much later an arrival could have been at no cost. */
ALWAYS_INLINE struct gains less_slack(struct gains gains, int64_t slack_ns)
{
    for (int lane = 0; lane < LANES; lane++)
        gains.ns[lane] -= (double)MAX(slack_ns, 0);
    return gains;
}

/* Returns its number from 1, or 0 when memory runs out. */
static uint32_t hold(struct replayer *replayer, const struct gains *gains)
{
    uint32_t number = replayer->first_free;

    if (number)
        replayer->first_free = replayer->held.items[number - 1].takers;
    else if (ARRAY_RESERVE(replayer->held, replayer->held.count + 1))
        number = (uint32_t)++replayer->held.count;
    if (number)
        replayer->held.items[number - 1] = (struct held_gains){*gains, 0};
    return number;
}

static void release(struct replayer *replayer, uint32_t number)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been held */
    replayer->held.items[number - 1].takers = replayer->first_free;
    replayer->first_free = number;
}

static bool arrives_later(const void *item, const void *other)
{
    return ((const struct postponed *)item)->arrival_ns >
           ((const struct postponed *)other)->arrival_ns;
}

/* Hands a call's gains to what it depends on. */
ALWAYS_INLINE bool pass_on(struct replayer *replayer, const struct link *link, struct gains gains,
                           int64_t waited_ns)
{
    gains = less_slack(gains, waited_ns - link->after_ns);
    for (int lane = 0; UNLIKELY(link->transfers_aside) && lane < LANES; lane++)
        gains.ns[lane] +=
            replayer->transfer_factors[lane] * (double)MAX(waited_ns - link->after_ns, 0);
    for (int lane = 0; UNLIKELY(link->cut_lanes) && lane < LANES; lane++)
        gains.ns[lane] = link->cut_lanes >> lane & 1 ? -INFINITY : gains.ns[lane];
    if (link->is_joint) {
        uint64_t *number = map_insert(&replayer->collectives, link->key);

        if (number && *number)
            keep_larger(&replayer->held.items[*number - 1].gains, &gains);
        return number && (*number || (*number = hold(replayer, &gains)));
    }
    struct played_timeline *cause = &replayer->timelines.items[place_of(replayer, link->target)];

    if ((int64_t)link->key >= cause->position_ns) {
        keep_larger(&cause->gains, &gains);
        return true;
    }
    struct postponed postponed = {(int64_t)link->key, hold(replayer, &gains)};

    return postponed.held && HEAP_PUSH(cause->postponed, &postponed, arrives_later);
}

/* Takes in the gains of all that depends on the timeline from `from_ns` on. They have all been
 * played, since a call ends after its arrivals. */
ALWAYS_INLINE void take_in(struct replayer *replayer, struct played_timeline *timeline,
                           int64_t from_ns)
{
    while (timeline->awaited.count) {
        const struct link *link = &timeline->awaited.items[--timeline->awaited.count];
        const uint64_t *number = map_find(&replayer->collectives, link->key);
        struct held_gains *held = number ? &replayer->held.items[*number - 1] : NULL;

        if (!held)
            continue;
        struct gains gains = less_slack(held->gains, link->after_ns);

        keep_larger(&timeline->gains, &gains);
        if (++held->takers == link->target) {
            release(replayer, (uint32_t)*number);
            map_remove(&replayer->collectives, link->key);
        }
    }
    while (timeline->postponed.count && timeline->postponed.items->arrival_ns >= from_ns) {
        keep_larger(&timeline->gains,
                    &replayer->held.items[timeline->postponed.items->held - 1].gains);
        release(replayer, timeline->postponed.items->held);
        HEAP_POP(timeline->postponed, arrives_later);
    }
}

ALWAYS_INLINE bool play_step(struct replayer *replayer, struct played_timeline *timeline,
                             const struct replay_step *step)
{
    take_in(replayer, timeline, step->end_ns);
    for (int lane = 0; lane < LANES; lane++)
        timeline->gains.ns[lane] += (double)step->changes_ns[lane] - (double)step->waited_after_ns;
    for (const struct link *link = step->links; link < step->links + step->link_count; link++)
        if ((link->can_wait && !pass_on(replayer, link, timeline->gains, step->waited_ns)) ||
            (link->is_joint && link->is_awaited && !ARRAY_PUSH(timeline->awaited, *link)))
            return false;
    for (int lane = 0; lane < LANES; lane++)
        timeline->gains.ns[lane] -= (double)step->waited_ns;
    timeline->position_ns = step->begin_ns;
    return true;
}

/* What a step points to can be fetched only once the step has come. */
ALWAYS_INLINE void fetch_ahead(const struct replayer *replayer, const struct queued_step *now)
{
    const struct queued_step *far = now + FETCHED_AHEAD, *near = now + FETCHED_AHEAD / 3;
    const struct played_timeline *timelines = replayer->timelines.items;
    const struct replay_step *step = step_at(replayer, near->offset * sizeof(uint64_t));

    prefetch_bytes(step_at(replayer, far->offset * sizeof(uint64_t)),
                   sizeof *step + sizeof(struct link));
    prefetch_bytes(&timelines[far->timeline], sizeof *timelines);
    __builtin_prefetch(timelines[near->timeline].postponed.items);
    __builtin_prefetch(timelines[near->timeline].awaited.items);
    if (step->link_count && !step->links->is_joint)
        prefetch_bytes(&timelines[place_of(replayer, step->links->target)], sizeof *timelines);
}

ALSO_FOR_NEW_CPUS bool replayer_play(struct replayer *replayer)
{
    if (!replayer->runs.count)
        return true;
    if (!queue_steps(replayer))
        return false;
    const struct queued_step *queue = replayer->queue.items;

    for (size_t i = 0; i < replayer->queue.count; i++) {
        if (i + FETCHED_AHEAD < replayer->queue.count)
            fetch_ahead(replayer, queue + i);
        if (!play_step(replayer, &replayer->timelines.items[queue[i].timeline],
                       step_at(replayer, queue[i].offset * sizeof(uint64_t))))
            return false;
    }
    replayer->runs.count = 0;
    replayer->steps.count = 0;
    return true;
}

void replayer_free(struct replayer *replayer)
{
    for (size_t i = 0; i < replayer->timelines.count; i++) {
        ARRAY_FREE(replayer->timelines.items[i].postponed);
        ARRAY_FREE(replayer->timelines.items[i].awaited);
    }
    ARRAY_FREE(replayer->timelines);
    ARRAY_FREE(replayer->first_places);
    ARRAY_FREE(replayer->held);
    map_free(&replayer->collectives);
    ARRAY_FREE(replayer->steps);
    ARRAY_FREE(replayer->runs);
    ARRAY_FREE(replayer->queue);
    ARRAY_FREE(replayer->spare_queue);
    *replayer = (struct replayer){0};
}
