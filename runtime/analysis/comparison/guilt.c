/* Stretches of one habit are like tosses of a coin: by chance, a rank would straggle in each as
 * often as the share of ranks that do. It is guilty if it has nearly all of the straggling, if it
 * straggles too often or too regularly for chance, or for as long as it does so without a break. A
 * stretch counts as one toss if somebody leads there by the rank's usual lead, and as less if they
 * lead by less. */
#include "analysis/comparison/guilt.h"

#include <math.h>

enum {
    /* More bouts than this are how a noisy machine looks. */
    MOST_BOUTS = 3,
    LEAST_REGULAR_HITS = 4,
    /* The odds against blaming any of the ranks by chance. */
    ODDS = 30
};

/* How often a rank straggles during a bout, and the share of its work by which it leads. */
#define BOUT_RATE 0.9
#define LEAST_BOUT_LEAD 0.12

struct bout {
    size_t first, last; /* stretches */
    double evidence;    /* the logarithm of the odds against chance */
};

struct habit {
    double leads_ns, lead_squares,
        leads; /* where it straggles; the last is weighted by the first */
    double own_spread_squares, spread_squares;
    double tosses, hits, chance_hits;
    /* Its clear hits: how many, the stretches of the habit since the last, and between the first
     * two. */
    size_t clear_hits, since_hit, interval;
    bool is_irregular;
    bool is_guilty;
    struct bout open, best; /* of the bout under way: all of it, and its strongest start */
    struct bout bouts[MOST_BOUTS];
    size_t bout_count;
};

struct trial {
    struct standing *standings;
    const struct stretch_lead *leads;
    struct habit *habits;
    size_t stretch_count;
    double replica_size;
};

static double usual_lead_ns(const struct habit *habit)
{
    return habit->lead_squares / habit->leads_ns;
}

static void weigh_leads(const struct trial *trial)
{
    for (size_t i = 0; i < trial->stretch_count; i++) {
        const struct standing *standing = &trial->standings[i];
        struct habit *habit = &trial->habits[trial->leads[i].habit];
        double lead_ns = trial->leads[i].lead_ns,
               square = (double)standing->spread_ns * standing->spread_ns;

        habit->spread_squares += square;
        if (!standing->straggles)
            continue;
        habit->own_spread_squares += square;
        habit->leads_ns += lead_ns;
        habit->lead_squares += lead_ns * lead_ns;
        habit->leads += lead_ns * standing->lead;
    }
}

/* Every rank, and every place at which a bout could start, is another try for chance. */
static double least_evidence(const struct trial *trial, double starts)
{
    return log(ODDS * trial->replica_size * MAX(starts, 1));
}

static void close_bout(const struct trial *trial, struct habit *habit)
{
    if (habit->best.evidence > 0 && habit->best.evidence > least_evidence(trial, habit->tosses)) {
        if (habit->bout_count < MOST_BOUTS)
            habit->bouts[habit->bout_count] = habit->best;
        habit->bout_count++;
    }
    habit->open = habit->best = (struct bout){0};
}

static double weight_of(const struct trial *trial, size_t stretch)
{
    const struct habit *habit = &trial->habits[trial->leads[stretch].habit];

    return habit->leads_ns > 0 ? MIN(trial->standings[stretch].spread_ns / usual_lead_ns(habit), 1)
                               : 0;
}

static void note_rhythm(struct habit *habit, bool is_clear_hit)
{
    habit->since_hit++;
    if (!is_clear_hit)
        return;
    if (++habit->clear_hits == 2)
        habit->interval = habit->since_hit;
    habit->is_irregular |= habit->clear_hits > 2 && habit->since_hit != habit->interval;
    habit->since_hit = 0;
}

static void toss(const struct trial *trial, size_t stretch)
{
    const struct standing *standing = &trial->standings[stretch];
    struct habit *habit = &trial->habits[trial->leads[stretch].habit];

    if (habit->leads_ns <= 0)
        return;
    double weight = weight_of(trial, stretch);
    double chance =
        MIN(MAX(standing->chance / (double)UINT8_MAX, 1 / trial->replica_size), BOUT_RATE);

    note_rhythm(habit,
                standing->straggles && trial->leads[stretch].lead_ns > usual_lead_ns(habit) / 3);
    habit->hits += standing->straggles ? weight : 0;
    habit->chance_hits += weight * chance;
    if (!standing->straggles && habit->open.evidence <= 0)
        return;
    habit->open.first = habit->open.evidence > 0 ? habit->open.first : stretch;
    habit->open.last = stretch;
    habit->open.evidence +=
        weight * log(standing->straggles ? BOUT_RATE / chance : (1 - BOUT_RATE) / (1 - chance));
    if (habit->open.evidence > habit->best.evidence)
        habit->best = habit->open;
    if (habit->open.evidence <= 0)
        close_bout(trial, habit);
}

static bool straggles_too_often(const struct trial *trial, const struct habit *habit)
{
    double rate = habit->hits / habit->tosses, chance = habit->chance_hits / habit->tosses;
    double evidence =
        habit->hits * log(rate / chance) +
        (rate < 1 ? (habit->tosses - habit->hits) * log((1 - rate) / (1 - chance)) : 0);

    /* Given enough tosses, even a slight bias is beyond chance. */
    return rate > MIN(2 * chance, (1 + chance) / 2) && evidence > least_evidence(trial, 2);
}

/* A duty that passes from rank to rank has a rhythm too, but that is the number of ranks. */
static bool straggles_regularly(const struct trial *trial, const struct habit *habit)
{
    return habit->clear_hits >= LEAST_REGULAR_HITS && !habit->is_irregular && habit->interval > 1 &&
           habit->since_hit < habit->interval && (double)habit->interval != trial->replica_size;
}

static void judge_habit(const struct trial *trial, struct habit *habit)
{
    /* The fewer the ranks, the more of the straggling falls to one of them by chance. */
    double nearly_all = 1 - 0.05 * MIN(trial->replica_size, 5);

    if (habit->leads_ns <= 0)
        return;
    close_bout(trial, habit);
    habit->is_guilty = habit->own_spread_squares >= nearly_all * habit->spread_squares ||
                       straggles_too_often(trial, habit) || straggles_regularly(trial, habit);
    if (habit->bout_count > MOST_BOUTS || habit->leads < LEAST_BOUT_LEAD * habit->leads_ns)
        habit->bout_count = 0;
}

static bool is_in_bout(const struct habit *habit, size_t stretch)
{
    for (size_t i = 0; i < habit->bout_count; i++)
        if (habit->bouts[i].first <= stretch && stretch <= habit->bouts[i].last)
            return true;
    return false;
}

bool guilt_decide(struct rank_stretches *rank, const struct stretch_lead *leads, size_t habit_count,
                  uint32_t replica_size)
{
    struct trial trial = {rank->standings, leads, calloc(habit_count, sizeof *trial.habits),
                          stretch_count(rank->timeline), replica_size};

    if (!trial.habits)
        return false;
    weigh_leads(&trial);
    for (size_t i = 0; i < trial.stretch_count; i++)
        trial.habits[leads[i].habit].tosses += weight_of(&trial, i);
    for (size_t i = 0; i < trial.stretch_count; i++)
        toss(&trial, i);
    for (size_t i = 0; i < habit_count; i++)
        judge_habit(&trial, &trial.habits[i]);
    for (size_t i = 0; i < trial.stretch_count; i++) {
        const struct habit *habit = &trial.habits[leads[i].habit];
        struct standing *standing = &trial.standings[i];

        /* A slow worker's tasks have been tested against chance already. */
        standing->is_guilty = standing->straggles && (habit->is_guilty || is_in_bout(habit, i) ||
                                                      standing->is_slow_worker);
    }
    free(trial.habits);
    return true;
}
