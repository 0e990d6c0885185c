#include "analysis/replayer.h"

#include "base/heap.h"

#include <math.h>
#include <string.h>

bool replayer_add_timeline(struct replayer *replayer, uint32_t id, uint32_t replica, int64_t end_ns,
                           int64_t idle_ns)
{
    uint64_t *place = map_insert(&replayer->places, id);
    struct played_timeline timeline = {id, replica, .position_ns = end_ns};

    for (int lane = 0; lane < LANES; lane++)
        timeline.gains.ns[lane] = idle_ns < 0 ? -INFINITY : -(double)idle_ns;
    if (place)
        *place = replayer->timelines.count;
    return place && ARRAY_PUSH(replayer->timelines, timeline);
}

/* Ties go by the id, so that the order of the mail cannot matter. */
static bool is_played_before(const void *item, const void *other)
{
    const struct step_run *a = item, *b = other;

    return a->end_ns > b->end_ns || (a->end_ns == b->end_ns && a->id < b->id);
}

bool replayer_add_steps(struct replayer *replayer, uint32_t id, const void *steps, size_t size)
{
    size_t offset = replayer->steps.count;
    struct step_run run = {((const struct replay_step *)steps)->end_ns, id,
                           (uint32_t)*map_find(&replayer->places, id), offset, offset + size};

    if (!ARRAY_RESERVE(replayer->steps, offset + size))
        return false;
    memcpy(replayer->steps.items + offset, steps, size);
    replayer->steps.count += size;
    return HEAP_PUSH(replayer->runs, &run, is_played_before);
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
    replayer->held.items[number - 1].takers = replayer->first_free;
    replayer->first_free = number;
}

static bool arrives_later(const void *item, const void *other)
{
    return ((const struct postponed *)item)->arrival_ns >
           ((const struct postponed *)other)->arrival_ns;
}

/* Hands a call's gains to what it depends on. */
static bool pass_on(struct replayer *replayer, const struct link *link, struct gains gains,
                    int64_t waited_ns)
{
    gains = less_slack(gains, waited_ns - link->after_ns);
    for (int lane = 0; UNLIKELY(link->cut_lanes) && lane < LANES; lane++)
        gains.ns[lane] = link->cut_lanes >> lane & 1 ? -INFINITY : gains.ns[lane];
    if (link->is_joint) {
        uint64_t *number = map_insert(&replayer->collectives, link->key);

        if (number && *number)
            keep_larger(&replayer->held.items[*number - 1].gains, &gains);
        return number && (*number || (*number = hold(replayer, &gains)));
    }
    struct played_timeline *cause =
        &replayer->timelines.items[*map_find(&replayer->places, link->target)];

    if ((int64_t)link->key >= cause->position_ns) {
        keep_larger(&cause->gains, &gains);
        return true;
    }
    struct postponed postponed = {(int64_t)link->key, hold(replayer, &gains)};

    return postponed.held && HEAP_PUSH(cause->postponed, &postponed, arrives_later);
}

/* Takes in the gains of all that depends on the timeline from `from_ns` on. They have all been
 * played, since a call ends after its arrivals. */
static void take_in(struct replayer *replayer, struct played_timeline *timeline, int64_t from_ns)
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

static bool play_step(struct replayer *replayer, struct played_timeline *timeline,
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

bool replayer_play(struct replayer *replayer)
{
    while (replayer->runs.count) {
        struct step_run *run = replayer->runs.items;
        const struct replay_step *step =
            (const struct replay_step *)(replayer->steps.items + run->next);

        if (!play_step(replayer, &replayer->timelines.items[run->timeline], step))
            return false;
        run->next += sizeof *step + step->link_count * sizeof *step->links;
        if (run->next == run->end) {
            HEAP_POP(replayer->runs, is_played_before);
        } else {
            run->end_ns = ((const struct replay_step *)(replayer->steps.items + run->next))->end_ns;
            HEAP_FIX_TOP(replayer->runs, is_played_before);
        }
    }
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
    map_free(&replayer->places);
    ARRAY_FREE(replayer->held);
    map_free(&replayer->collectives);
    ARRAY_FREE(replayer->steps);
    ARRAY_FREE(replayer->runs);
    *replayer = (struct replayer){0};
}
