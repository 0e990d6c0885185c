#include "analysis/suspects.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"

#include <string.h>

enum {
    GAPS_TRIED = 4
};

struct rank_waiting {
    int64_t wait_ns;
    size_t index;
};

struct lineup {
    const struct blame *blame;
    struct rank_waiting *order; /* the busiest first, which is the one that waits least */
    size_t count;
    int64_t all_waiting_ns;
    bool out_of_memory;
};

static int compare_waiting(const void *left, const void *right)
{
    const struct rank_waiting *a = left, *b = right;

    return COMPARE(a->wait_ns, b->wait_ns) ?: COMPARE(a->index, b->index);
}

/* Whether the suspects are exactly the ranks of some hosts, with AXIS_COUNT, or coordinates. */
static bool are_whole_groups(struct lineup *lineup, const struct suspects *suspects, enum axis axis)
{
    struct map sides = {0};
    bool are_whole = true;
    size_t groups = 0;

    for (size_t i = 0; are_whole && i < lineup->blame->rank_count; i++) {
        const struct rank_identity *rank = &lineup->blame->identities[i];
        uint64_t *side =
            map_insert(&sides, axis == AXIS_COUNT ? hash_add_text(0, rank->host)
                                                  : (uint64_t)rank->label.coordinate[axis]);

        lineup->out_of_memory |= !side;
        are_whole = side && *side != (suspects->has[i] ? 1U : 2U);
        groups += are_whole && suspects->has[i] && !*side;
        if (are_whole)
            *side = suspects->has[i] ? 2 : 1;
    }
    map_free(&sides);
    /* A rank that is alone in its group is just a rank, but a stage is a stage. */
    return are_whole && (groups < suspects->count || axis == AXIS_PP);
}

static void find_kinship(struct lineup *lineup, struct suspects *suspects)
{
    static const enum axis axes[] = {AXIS_PP, AXIS_COUNT, AXIS_DP, AXIS_EP, AXIS_CP, AXIS_TP};

    suspects->kinship = KIN_NONE;
    for (size_t i = 0; i < COUNT_OF(axes) && !suspects->kinship; i++) {
        if (are_whole_groups(lineup, suspects, axes[i]))
            suspects->kinship = axes[i] == AXIS_COUNT ? KIN_HOST : KIN_AXIS;
        suspects->axis = axes[i];
    }
}

/* The run cannot shrink by more than the suspects' lead over the busiest of the rest, nor by more
 * than the waiting that they cause for each of those. */
static void weigh(struct lineup *lineup, struct suspects *suspects)
{
    int64_t least_own_ns = INT64_MAX, least_other_ns = INT64_MAX;

    suspects->count = 0;
    suspects->caused_ns = 0;
    for (size_t i = 0; i < lineup->count; i++) {
        const struct rank_waiting *rank = &lineup->order[i];
        int64_t *least_ns = suspects->has[rank->index] ? &least_own_ns : &least_other_ns;

        *least_ns = MIN(*least_ns, rank->wait_ns);
        if (suspects->has[rank->index]) {
            suspects->count++;
            suspects->caused_ns += lineup->blame->ranks[rank->index].caused_wait_ns;
        }
    }
    suspects->saving_ns =
        MIN(least_other_ns - least_own_ns,
            suspects->caused_ns / (int64_t)MAX(lineup->count - suspects->count, 1));
    find_kinship(lineup, suspects);
}

static void choose_busiest(struct lineup *lineup, struct suspects *suspects, size_t count,
                           int64_t least_caused_ns)
{
    for (size_t i = 0; i < lineup->count; i++) {
        size_t index = lineup->order[i].index;

        suspects->has[index] =
            i < count && lineup->blame->ranks[index].caused_wait_ns >= least_caused_ns;
    }
    weigh(lineup, suspects);
}

/* Busy ranks that hold nobody up are let off, if that leaves a good part of the saving. */
static void let_off_the_harmless(struct lineup *lineup, struct suspects *suspects)
{
    size_t count = suspects->count;
    int64_t saving_ns = suspects->saving_ns, most_caused_ns = 0;

    for (size_t i = 0; i < count; i++)
        most_caused_ns =
            MAX(most_caused_ns, lineup->blame->ranks[lineup->order[i].index].caused_wait_ns);
    choose_busiest(lineup, suspects, count, most_caused_ns / 4);
    if (suspects->saving_ns < saving_ns / 3)
        choose_busiest(lineup, suspects, count, 0);
}

static bool are_guilty(const struct lineup *lineup, const struct suspects *suspects)
{
    double part = (double)suspects->count / (double)lineup->count;
    double least_share = MAX(0.3, MIN(1.5 * part, 0.75));

    return (suspects->kinship || part <= 0.5) && suspects->saving_ns > 0 &&
           (double)suspects->saving_ns >= LEAST_SAVING * (double)lineup->blame->elapsed_ns &&
           (double)suspects->caused_ns >= least_share * (double)lineup->all_waiting_ns;
}

/* How many ranks lie above the widest gap that has not been tried, or 0. */
static size_t widest_gap(const struct lineup *lineup, const size_t *tried, size_t tried_count)
{
    size_t widest = 0;
    int64_t widest_ns = 0;

    for (size_t count = 1; count < lineup->count; count++) {
        int64_t gap_ns = lineup->order[count].wait_ns - lineup->order[count - 1].wait_ns;
        bool is_new = true;

        for (size_t i = 0; i < tried_count; i++)
            is_new &= tried[i] != count;
        if (is_new && gap_ns > widest_ns) {
            widest = count;
            widest_ns = gap_ns;
        }
    }
    return widest;
}

static bool try_gaps(struct lineup *lineup, struct suspects *suspects)
{
    size_t tried[GAPS_TRIED];

    for (size_t i = 0; i < GAPS_TRIED && (tried[i] = widest_gap(lineup, tried, i)); i++) {
        choose_busiest(lineup, suspects, tried[i], 0);
        if (!suspects->kinship)
            let_off_the_harmless(lineup, suspects);
        if (are_guilty(lineup, suspects))
            return true;
    }
    return false;
}

bool suspects_find(struct suspects *suspects, const struct blame *blame)
{
    struct lineup lineup = {blame, .order = calloc(blame->rank_count, sizeof *lineup.order)};

    *suspects = (struct suspects){.has = calloc(blame->rank_count, sizeof(bool))};
    lineup.out_of_memory = !lineup.order || !suspects->has;
    for (size_t i = 0; !lineup.out_of_memory && i < blame->rank_count; i++) {
        const struct rank_account *rank = &blame->ranks[i];

        /* One that never communicates has no part in this. */
        if (rank->wait_ns || rank->transfer_ns || rank->caused_wait_ns)
            lineup.order[lineup.count++] = (struct rank_waiting){rank->wait_ns, i};
        lineup.all_waiting_ns += rank->wait_ns;
    }
    if (!lineup.out_of_memory) {
        qsort(lineup.order, lineup.count, sizeof *lineup.order, compare_waiting);
        if (!try_gaps(&lineup, suspects)) {
            memset(suspects->has, 0, blame->rank_count * sizeof(bool));
            suspects->count = 0;
        }
    }
    free(lineup.order);
    return !lineup.out_of_memory;
}
