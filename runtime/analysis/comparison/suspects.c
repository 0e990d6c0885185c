#include "analysis/comparison/suspects.h"

#include "analysis/comparison/guilt.h"
#include "analysis/comparison/region_excesses.h"
#include "analysis/comparison/region_times.h"
#include "analysis/comparison/trimming.h"

#include <math.h>
#include <string.h>

/* Of the run or its longest loop, whichever is shorter: a smaller lead is not looked into. */
#define LEAST_LEAD 0.02

/* An excess recurs if it is worth more than this many of its usual segments. */
#define LEAST_SEGMENTS 2.5

struct tally {
    struct excess excess;
    double squares; /* of its segments' excesses */
    double suspicion;
};

struct inquiry {
    struct stretches *stretches;
    const struct timelines *timelines;
    struct period steady;
    struct region_times times; /* of the rank at hand, whose regions' places number its habits */
    ARRAY(struct stretch_lead) leads;
    ARRAY(struct tally) tallies; /* by those places */
    double steady_excess_ns;

    /* Only on member 0 */
    const struct blame *blame;
    struct rank_case *cases;
};

/* How likely a lead is to lie in a region: by the rank's excess there, and by how much it varies.
 */
static double suspicion_of(const struct rank_stretches *rank, const struct region_time *time)
{
    return trimming_excess_in(rank, time->region).share * time->work_ns +
           sqrt(MAX(time->squares * time->count - time->work_ns * time->work_ns, 0));
}

/* A stretch's habit is its most suspicious region, whether the rank straggles there or not. */
static bool list_leads(struct inquiry *inquiry, const struct rank_stretches *rank)
{
    const struct timeline *timeline = rank->timeline;
    struct segment_cursor cursor = {timeline, 0, 0};

    inquiry->tallies.count = 0;
    if (!region_times_take(&inquiry->times, inquiry->timelines, timeline) ||
        !ARRAY_RESERVE(inquiry->leads, stretch_count(timeline)) ||
        !ARRAY_EXTEND(inquiry->tallies, inquiry->times.all.count + 1))
        return false;
    struct tally *tallies = inquiry->tallies.items;

    for (size_t i = 0; i < inquiry->times.all.count; i++)
        tallies[i + 1].suspicion = 1 + suspicion_of(rank, &inquiry->times.all.items[i]);
    for (size_t stretch = 0; stretch < stretch_count(timeline); stretch++) {
        uint32_t end = stretch_first_segment(timeline, stretch + 1), habit = 0;
        double work_ns = 0;

        for (uint32_t i = stretch_first_segment(timeline, stretch); i < end; i++) {
            uint32_t number = inquiry->times.numbers.items[timeline_region(timeline, i)];

            if (!number || !timeline_length_ns(timeline, i))
                continue;
            struct segment_times times = segment_times_at(&cursor, i);

            work_ns += segment_work_ns(&times);
            habit = tallies[number].suspicion > tallies[habit].suspicion ? number : habit;
        }
        inquiry->leads.items[stretch] =
            (struct stretch_lead){habit, (float)work_ns * rank->standings[stretch].lead};
    }
    return true;
}

/* Goes through the guilty segments. The first pass adds up each region's excess. The second finds
 * its period, which slight excesses must not draw out. */
static void add_excesses(struct inquiry *inquiry, const struct rank_stretches *rank,
                         bool is_first_pass)
{
    const struct timeline *timeline = rank->timeline;
    struct segment_cursor cursor = {timeline, 0, 0};

    for (size_t stretch = 0; stretch < stretch_count(timeline); stretch++) {
        if (!rank->standings[stretch].is_guilty)
            continue;
        struct trim trim = trim_of_stretch(inquiry->timelines, rank, &cursor, stretch);
        uint32_t end = stretch_first_segment(timeline, stretch + 1);

        for (uint32_t i = stretch_first_segment(timeline, stretch); i < end; i++) {
            uint32_t region = timeline_region(timeline, i),
                     number = inquiry->times.numbers.items[region];
            struct segment_times times = segment_times_at(&cursor, i);
            double excess_ns =
                number ? trim_of_segment_ns(&trim, rank, region, segment_work_ns(&times)) : 0;
            struct period period = {timeline->starts.items[i], timeline->starts.items[i + 1]};
            struct tally *tally = &inquiry->tallies.items[number];

            if (is_first_pass) {
                tally->excess.excess_ns += excess_ns;
                tally->squares += excess_ns * excess_ns;
                if (period.from_ns >= inquiry->steady.from_ns &&
                    period.to_ns <= inquiry->steady.to_ns)
                    inquiry->steady_excess_ns += excess_ns;
            } else if (excess_ns > 0 && 4 * excess_ns * tally->excess.excess_ns >= tally->squares) {
                bool is_first = tally->excess.period.from_ns >= tally->excess.period.to_ns;

                tally->excess.period = (struct period){
                    is_first ? period.from_ns : tally->excess.period.from_ns, period.to_ns};
            }
        }
    }
}

static void keep_largest(struct rank_case *found, struct excess excess)
{
    for (int i = 0; i < EXCESS_REGIONS; i++)
        if (excess.excess_ns > found->regions[i].excess_ns) {
            struct excess smaller = found->regions[i];

            found->regions[i] = excess;
            excess = smaller;
        }
}

/* Returns the part of the excess that recurs. */
static double sum_up(const struct inquiry *inquiry, struct rank_case *found)
{
    double recurring_ns = 0;

    for (size_t i = 0; i < inquiry->times.all.count; i++) {
        const struct tally *tally = &inquiry->tallies.items[i + 1];
        struct excess excess = tally->excess;

        excess.region =
            inquiry->timelines->regions.shared_numbers[inquiry->times.all.items[i].region];
        keep_largest(found, excess);
        found->excess_ns += excess.excess_ns;
        if (excess.excess_ns * excess.excess_ns > LEAST_SEGMENTS * tally->squares)
            recurring_ns += excess.excess_ns;
    }
    return recurring_ns;
}

static double slowdown_of(const struct inquiry *inquiry, const struct rank_stretches *rank,
                          double excess_ns)
{
    double lost_ns = 0, work_ns = 0;

    for (size_t i = 0; i < stretch_count(rank->timeline); i++)
        if (rank->standings[i].is_guilty && rank->standings[i].is_slow_worker) {
            lost_ns += inquiry->leads.items[i].lead_ns;
            work_ns += inquiry->leads.items[i].lead_ns / rank->standings[i].lead;
        }
    return 2 * lost_ns > excess_ns ? work_ns / MAX(work_ns - lost_ns, 1) : 0;
}

static bool look_into(struct inquiry *inquiry, struct rank_stretches *rank, struct rank_case *found)
{
    struct rank_case suspect = *found;

    inquiry->steady_excess_ns = 0;
    if (!list_leads(inquiry, rank) ||
        !guilt_decide(rank, inquiry->leads.items, inquiry->tallies.count,
                      inquiry->stretches->beats[found->replica].ranks))
        return false;
    add_excesses(inquiry, rank, true);
    suspect.recurs = 2 * sum_up(inquiry, &suspect) > suspect.excess_ns;
    suspect.is_in_steady_loop =
        suspect.recurs &&
        inquiry->steady_excess_ns >
            NOTABLE_SAVING * (double)(inquiry->steady.to_ns - inquiry->steady.from_ns);
    if (suspect.excess_ns <= LEAST_SAVING * (double)rank->totals.work_ns &&
        !suspect.is_in_steady_loop)
        return true;
    add_excesses(inquiry, rank, false);
    sum_up(inquiry, found);
    found->recurs = suspect.recurs;
    found->is_in_steady_loop = suspect.is_in_steady_loop;
    found->slowdown = slowdown_of(inquiry, rank, found->excess_ns);
    return true;
}

static void add_idle_waits(const struct inquiry *inquiry, const struct rank_stretches *rank,
                           struct rank_case *found)
{
    const struct timeline *timeline = rank->timeline;
    size_t stretch = 0;

    for (size_t i = 0; timeline->is_main && i < timeline->wait_count; i++) {
        const struct dependency *wait = &timeline->dependencies.items[i];

        while (stretch < timeline->beats.count &&
               timeline->beats.items[stretch].segment < wait->segment)
            stretch++;
        int64_t *sum_ns = replicas_are_crossed(&inquiry->stretches->replicas, inquiry->timelines,
                                               found->rank, wait)
                              ? &found->apart_ns
                          : rank->standings[stretch].serves ? &found->serving_ns
                                                            : NULL;
        int64_t length_ns =
            sum_ns ? wait_end_ns(timeline, wait) - wait_begin_ns(timeline, wait) : 0;

        if (sum_ns && wait_is_proven(inquiry->timelines, length_ns))
            *sum_ns += length_ns;
    }
}

static void take_case(void *context, const struct letter *letter)
{
    const struct inquiry *inquiry = context;
    const struct rank_case *sent = letter->data;

    inquiry->cases[blame_index_of(inquiry->blame, sent->rank)] = *sent;
}

bool suspects_find(struct rank_case *cases, struct stretches *stretches,
                   const struct phases *phases, const struct blame *blame)
{
    static letter_handler *const handlers[] = {take_case};
    const struct timelines *timelines = stretches->timelines;
    struct inquiry inquiry = {stretches, timelines, phases->steady, .blame = blame, .cases = cases};
    int64_t shorter_ns =
        (phases->steady.to_ns - phases->steady.from_ns) ?: timelines->end_ns - timelines->start_ns;
    /* A replica may be much shorter than the run. */
    int64_t least_ns =
        1 + (int64_t)((stretches->replicas.count > 1 ? 0.1 : 1) * LEAST_LEAD * (double)shorter_ns);

    if (!region_excesses_find(stretches, least_ns))
        return false;
    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        struct rank_stretches *rank = &stretches->ranks[i];
        int32_t number = timelines->run->ranks.items[i].process->rank;
        struct rank_case found = {number, replica_of(&stretches->replicas, number), rank->totals,
                                  .has_threads = timelines->ranks[i].all.count > 1};

        if (rank->timeline) {
            add_idle_waits(&inquiry, rank, &found);
            mail_check(timelines->mail,
                       rank->totals.lead_ns < least_ns || look_into(&inquiry, rank, &found));
            mail_send(timelines->mail, 0, 0, &found, sizeof found);
        }
        if ((i + 1) % RANKS_PER_DELIVERY == 0)
            mail_deliver(timelines->mail, handlers, &inquiry);
    }
    mail_deliver_all(timelines->mail, handlers, &inquiry);
    region_times_free(&inquiry.times);
    ARRAY_FREE(inquiry.leads);
    ARRAY_FREE(inquiry.tallies);
    return mail_all_are_well(timelines->mail);
}
