/* A collective's waiting is shared among what the last rank to arrive spent more time on than the
 * first did, since they last met. The share of its own waiting moves on to that collective, so the
 * latest is taken first. */
#include "analysis/gpu_blame.h"

#include "analysis/kernel_name.h"
#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"

#include <math.h>
#include <stdio.h>

struct region_time {
    struct stretch region;
    int64_t late_ns, early_ns;
};

struct upstream_wait {
    size_t meeting;
    int64_t time_ns;
};

struct charge {
    uint32_t rank_index;
    struct stretch region;
    double caused_ns, knock_on_ns;
};

struct turn {
    int64_t time_ns, since_ns;
    size_t meeting;
};

struct tracing {
    const struct activity *activities;
    const struct meetings *meetings;
    struct inheritance {
        double time_ns;
        bool is_settled;
    } * inherited; /* by meeting */
    ARRAY(struct charge) charges;
    struct map charge_numbers; /* from 1, as are the next */
    double by_transfer_ns, by_same_work_ns;

    /* Of the collective at hand */
    ARRAY(struct region_time) regions;
    struct map region_numbers;
    ARRAY(struct upstream_wait) upstream;
    int64_t late_wait_ns, early_wait_ns;
};

static uint64_t region_key(const struct activity *activity, const struct stretch *region)
{
    bool has_site = region->kind == STRETCH_WORK || region->kind == STRETCH_IDLE_IN_SPAN;

    return hash_add(has_site ? activity->sites.items[region->site].name_hash : 0, region->kind);
}

/* The number of items, each led by a time, whose time is at most this. */
static size_t count_until(const void *items, size_t count, size_t size, int64_t time_ns)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;

        if (*(const int64_t *)((const char *)items + middle * size) <= time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static size_t stretch_at(const struct activity *activity, int64_t time_ns)
{
    return count_until(activity->stretches.items, activity->stretches.count, sizeof(struct stretch),
                       time_ns) -
           1;
}

static int64_t stretch_end_ns(const struct activity *activity, size_t index)
{
    return index + 1 < activity->stretches.count ? activity->stretches.items[index + 1].start_ns
                                                 : INT64_MAX;
}

/* Takes the waits between two times out of `*time_ns`. */
static bool take_waits(struct tracing *tracing, const gpu_waits *waits, int64_t from_ns,
                       int64_t to_ns, bool is_late, int64_t *time_ns)
{
    size_t begun = count_until(waits->items, waits->count, sizeof *waits->items, from_ns);

    for (size_t i = begun ? begun - 1 : 0; i < waits->count && waits->items[i].from_ns < to_ns;
         i++) {
        const struct gpu_wait *wait = &waits->items[i];
        int64_t part_ns = MIN(wait->to_ns, to_ns) - MAX(wait->from_ns, from_ns);

        if (part_ns <= 0 || tracing->inherited[wait->meeting].is_settled)
            continue;
        *time_ns -= part_ns;
        *(is_late ? &tracing->late_wait_ns : &tracing->early_wait_ns) += part_ns;
        if (is_late &&
            !ARRAY_PUSH(tracing->upstream, (struct upstream_wait){wait->meeting, part_ns}))
            return false;
    }
    return true;
}

/* The late rank goes first. */
static bool add_profile(struct tracing *tracing, uint32_t rank, int64_t since_ns, int64_t until_ns,
                        bool is_late)
{
    const struct activity *activity = &tracing->activities[rank];

    for (size_t i = stretch_at(activity, since_ns); since_ns < until_ns; i++) {
        const struct stretch *stretch = &activity->stretches.items[i];
        int64_t end_ns = MIN(stretch_end_ns(activity, i), until_ns), time_ns = end_ns - since_ns;
        uint64_t key = region_key(activity, stretch);
        uint64_t *number = is_late ? map_insert(&tracing->region_numbers, key)
                                   : map_find(&tracing->region_numbers, key);

        if (is_late && !number)
            return false;
        if (stretch->kind == STRETCH_COMMUNICATION &&
            !take_waits(tracing, &tracing->meetings->waits[rank], since_ns, end_ns, is_late,
                        &time_ns))
            return false;
        if (number && !*number) {
            if (!ARRAY_PUSH(tracing->regions, (struct region_time){.region = *stretch}))
                return false;
            *number = tracing->regions.count;
        }
        if (number) {
            struct region_time *region = &tracing->regions.items[*number - 1];

            *(is_late ? &region->late_ns : &region->early_ns) += time_ns;
        }
        since_ns = end_ns;
    }
    return true;
}

static bool charge(struct tracing *tracing, uint32_t rank, const struct region_time *time,
                   double direct_ns, double knock_on_ns)
{
    uint64_t key = hash_add(region_key(&tracing->activities[rank], &time->region), rank);
    uint64_t *number = map_insert(&tracing->charge_numbers, key);

    if (!number ||
        (!*number && !ARRAY_PUSH(tracing->charges, (struct charge){rank, .region = time->region})))
        return false;
    *number = *number ?: tracing->charges.count;
    tracing->charges.items[*number - 1].caused_ns += direct_ns + knock_on_ns;
    tracing->charges.items[*number - 1].knock_on_ns += knock_on_ns;
    if (time->region.kind == STRETCH_COMMUNICATION)
        tracing->by_transfer_ns += direct_ns + knock_on_ns;
    else if (time->early_ns)
        tracing->by_same_work_ns += direct_ns + knock_on_ns;
    return true;
}

static bool explain(struct tracing *tracing, const struct turn *turn)
{
    const struct meeting *meeting = &tracing->meetings->all.items[turn->meeting];
    double direct_ns = (double)meeting->wait_ns;
    double knock_on_ns = tracing->inherited[turn->meeting].time_ns;

    tracing->inherited[turn->meeting].is_settled = true;
    if (!meeting->wait_ns)
        return true;
    tracing->regions.count = tracing->upstream.count = 0;
    tracing->late_wait_ns = tracing->early_wait_ns = 0;
    map_free(&tracing->region_numbers);
    if (!add_profile(tracing, meeting->last, turn->since_ns, meeting->last_start_ns, true) ||
        !add_profile(tracing, meeting->first, turn->since_ns, meeting->first_start_ns, false))
        return false;

    double extra_wait_ns = (double)MAX(tracing->late_wait_ns - tracing->early_wait_ns, 0);
    double extra_ns = extra_wait_ns;

    for (size_t i = 0; i < tracing->regions.count; i++)
        extra_ns +=
            (double)MAX(tracing->regions.items[i].late_ns - tracing->regions.items[i].early_ns, 0);
    for (size_t i = 0; i < tracing->upstream.count; i++)
        tracing->inherited[tracing->upstream.items[i].meeting].time_ns +=
            (direct_ns + knock_on_ns) * extra_wait_ns / extra_ns *
            (double)tracing->upstream.items[i].time_ns / (double)tracing->late_wait_ns;
    for (size_t i = 0; i < tracing->regions.count; i++) {
        const struct region_time *time = &tracing->regions.items[i];
        double share = (double)(time->late_ns - time->early_ns) / extra_ns;

        if (share > 0 &&
            !charge(tracing, meeting->last, time, share * direct_ns, share * knock_on_ns))
            return false;
    }
    return true;
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->meeting, b->meeting);
}

static int64_t recording_start_ns(const struct activity *activity)
{
    return stretch_end_ns(activity, 0);
}

/* Ranks last met in a collective of the same members, or of all ranks. */
static bool order_turns(const struct tracing *tracing, struct turn *turns)
{
    const struct meetings *meetings = tracing->meetings;
    struct map latest = {0}; /* by members: a turn, from 1 */
    uint64_t latest_of_all = 0, *own = NULL;

    for (size_t i = 0; i < meetings->all.count; i++)
        turns[i] = (struct turn){meetings->all.items[i].last_start_ns, 0, i};
    qsort(turns, meetings->all.count, sizeof *turns, compare_turns);
    for (size_t i = 0; i < meetings->all.count; i++) {
        const struct meeting *meeting = &meetings->all.items[turns[i].meeting];

        if (!(own = map_insert(&latest, meeting->members)))
            break;
        uint64_t previous = MAX(*own, latest_of_all);
        int64_t since_ns = previous ? turns[previous - 1].time_ns
                                    : MIN(recording_start_ns(&tracing->activities[meeting->first]),
                                          recording_start_ns(&tracing->activities[meeting->last]));

        turns[i].since_ns = MIN(since_ns, meeting->first_start_ns);
        *own = i + 1;
        if (meeting->member_count == meetings->rank_count)
            latest_of_all = i + 1;
    }
    map_free(&latest);
    return own;
}

static bool add_cause(struct blame *blame, const struct run *run, const struct charge *charge)
{
    static const char *const plain[] = {[STRETCH_COMMUNICATION] = "GPU communication",
                                        [STRETCH_IDLE] = "GPU idle",
                                        [STRETCH_UNRECORDED] = "the time before its trace begins"};
    const struct site *sites = run->ranks.items[charge->rank_index].process->sites.items;
    const char *region = plain[charge->region.kind];
    char text[sizeof(struct text) + 32];

    if (!region) {
        snprintf(text, sizeof text, "%s%s",
                 short_kernel_name(site_name(&sites[charge->region.site])).text,
                 charge->region.kind == STRETCH_WORK ? "" : " (GPU idle)");
        region = text;
    }
    return blame_add_cause(blame, charge->rank_index, region, llround(charge->caused_ns),
                           llround(charge->knock_on_ns));
}

static bool find_causes(struct blame *blame, const struct run *run,
                        const struct activity *activities, const struct meetings *meetings)
{
    struct tracing tracing = {activities, meetings,
                              .inherited = calloc(meetings->all.count, sizeof *tracing.inherited)};
    struct turn *turns = calloc(meetings->all.count, sizeof *turns);
    bool ok = turns && tracing.inherited && order_turns(&tracing, turns);

    for (size_t i = meetings->all.count; ok && i--;)
        ok = explain(&tracing, &turns[i]);
    for (size_t i = 0; ok && i < tracing.charges.count; i++)
        ok = add_cause(blame, run, &tracing.charges.items[i]);
    blame->caused_by_transfer_ns = llround(tracing.by_transfer_ns);
    blame->caused_by_same_work_ns = llround(tracing.by_same_work_ns);
    free(turns);
    free(tracing.inherited);
    ARRAY_FREE(tracing.charges);
    ARRAY_FREE(tracing.regions);
    ARRAY_FREE(tracing.upstream);
    map_free(&tracing.charge_numbers);
    map_free(&tracing.region_numbers);
    return ok;
}

/* Communication that other work hides costs nothing, so it is no transfer time. */
static void fill_account(struct blame *blame, size_t rank, const struct activity *activity,
                         const gpu_waits *waits)
{
    struct rank_account *account = &blame->ranks[rank];

    account->transfer_ns = activity->set_ns[1 << GPU_COMMUNICATION];
    for (size_t w = 0; w < waits->count; w++) {
        int64_t from_ns = waits->items[w].from_ns, to_ns = waits->items[w].to_ns;

        blame_add_wait(blame, rank, from_ns, to_ns);
        for (size_t i = stretch_at(activity, from_ns); from_ns < to_ns; i++) {
            int64_t end_ns = MIN(stretch_end_ns(activity, i), to_ns);

            if (activity->stretches.items[i].kind == STRETCH_COMMUNICATION)
                account->transfer_ns -= end_ns - from_ns;
            from_ns = end_ns;
        }
    }
    account->compute_ns =
        activity->last_ns - activity->first_ns - account->transfer_ns - account->wait_ns;
}

bool gpu_blame(struct blame *blame, const struct run *run, const struct activity *activities,
               const struct meetings *meetings)
{
    int64_t start_ns = INT64_MAX, end_ns = INT64_MIN;

    for (size_t i = 0; i < run->ranks.count; i++)
        if (activities[i].has_work) {
            start_ns = MIN(start_ns, activities[i].first_ns);
            end_ns = MAX(end_ns, activities[i].last_ns);
        }
    if (!blame_start(blame, run, start_ns, end_ns))
        return false;
    for (size_t i = 0; i < run->ranks.count; i++)
        fill_account(blame, i, &activities[i], &meetings->waits[i]);
    blame->has_communication = meetings->all.count > 0;
    return !meetings->all.count || find_causes(blame, run, activities, meetings);
}
