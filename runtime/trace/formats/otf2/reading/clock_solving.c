#include "trace/formats/otf2/reading/clock_solving.h"

#include "base/binary_search.h"
#include "trace/formats/otf2/conventions/worker.h"
#include "trace/model/reader.h"

enum {
    /* Noise can make a circle of ties push its ranks on for ever. */
    MOVES_PER_CLUSTER = 16,
    LEAST_TRANSFER_NS = 100,
    /* Fewer give no median, and a rank that lacked its CPU leaves one of them late. */
    LEAST_MEETINGS = 3
};

#define UNPLACED INT64_MIN
/* No sum of two offsets within this overflows. */
#define OFFSET_LIMIT_NS (INT64_C(1) << 61)

/* The offset of `to` is that of `from` plus `shift_ns`, or at least that. */
struct tie {
    int32_t from, to;
    int64_t shift_ns;
};

typedef ARRAY(struct tie) tie_list;

/* Ranks that meet form a cluster, which is known by its first rank. */
struct solver {
    struct solved_clock *clocks;
    size_t count;
    int32_t *clusters; /* by rank */
    tie_list meetings;
    tie_list bounds[2]; /* between clusters; the second are for negated offsets */
    int64_t *limits[2]; /* by cluster: its least offset, and its greatest negated */
    int64_t *offsets;   /* by cluster */
    uint8_t *moves;
};

static int64_t sum_of(int64_t a_ns, int64_t b_ns)
{
    int64_t sum_ns;

    if (__builtin_add_overflow(a_ns, b_ns, &sum_ns))
        sum_ns = a_ns;
    return MAX(MIN(sum_ns, OFFSET_LIMIT_NS), -OFFSET_LIMIT_NS);
}

static int compare_samples(const void *left, const void *right)
{
    const struct clock_sample *a = left, *b = right;

    return COMPARE(a->key, b->key) ?: COMPARE(a->role, b->role) ?: COMPARE(a->rank, b->rank);
}

static void sort_samples(clock_sample_list *samples)
{
    if (samples->count)
        qsort(samples->items, samples->count, sizeof *samples->items, compare_samples);
}

/* The end of the samples that share a key with the one at `first`. */
static size_t end_of_key(const clock_sample_list *samples, size_t first)
{
    size_t end = first;

    while (end < samples->count && samples->items[end].key == samples->items[first].key)
        end++;
    return end;
}

int64_t least_delay_ns(clock_sample_list *samples, const struct solved_clock *clocks)
{
    int64_t least_ns = INT64_MAX;

    sort_samples(samples);
    for (size_t first = 0, end; first < samples->count; first = end) {
        int64_t cause_ns = INT64_MIN, effect_ns = INT64_MAX;

        end = end_of_key(samples, first);
        for (const struct clock_sample *sample = &samples->items[first];
             sample < samples->items + end; sample++) {
            if (sample->role != SAMPLE_OF_EFFECT)
                cause_ns = MAX(cause_ns, sum_of(sample->begin_ns, clocks[sample->rank].offset_ns));
            if (sample->role != SAMPLE_OF_CAUSE)
                effect_ns = MIN(effect_ns, sum_of(sample->end_ns, clocks[sample->rank].offset_ns));
        }
        if (samples->items[first].rank != samples->items[end - 1].rank && cause_ns != INT64_MIN &&
            effect_ns != INT64_MAX)
            least_ns = MIN(least_ns, effect_ns - cause_ns);
    }
    return least_ns;
}

static int compare_ties(const void *left, const void *right)
{
    const struct tie *a = left, *b = right;

    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to) ?: COMPARE(a->shift_ns, b->shift_ns);
}

/* Leaves one tie for each pair, in order: the median, or else the greatest. */
static void condense(tie_list *ties, bool takes_median)
{
    size_t kept = 0;

    if (ties->count)
        qsort(ties->items, ties->count, sizeof *ties->items, compare_ties);
    for (size_t first = 0, end = 0; first < ties->count; first = end) {
        while (end < ties->count && ties->items[end].from == ties->items[first].from &&
               ties->items[end].to == ties->items[first].to)
            end++;
        ties->items[kept++] = ties->items[takes_median ? (first + end) / 2 : end - 1];
    }
    ties->count = kept;
}

static bool starts_below(const void *ties, size_t index, int64_t rank)
{
    return ((const struct tie *)ties)[index].from < rank;
}

#define FOR_EACH_TIE_FROM(list, rank, name)                                                      \
    for (const struct tie *name =                                                                \
             (list).count                                                                        \
                 ? &(list).items[lower_bound((list).items, 0, (list).count, rank, starts_below)] \
                 : NULL;                                                                         \
         name && name < (list).items + (list).count && name->from == (rank); name++)

/* Makes the member that came last the cause of the others' leaving. Messages can then overrule it.
 */
static void weaken_rare_meetings(clock_sample_list *samples, size_t rank_count)
{
    size_t count = 0;

    for (size_t i = 0; i < samples->count; i++)
        count += samples->items[i].role == SAMPLE_OF_MEETING;
    for (size_t first = 0, end; count < LEAST_MEETINGS * rank_count && first < samples->count;
         first = end) {
        struct clock_sample *shortest = &samples->items[first];

        end = end_of_key(samples, first);
        if (shortest->role != SAMPLE_OF_MEETING)
            continue;
        for (struct clock_sample *member = shortest; member < samples->items + end; member++) {
            member->role = SAMPLE_OF_EFFECT;
            if (member->end_ns - member->begin_ns < shortest->end_ns - shortest->begin_ns)
                shortest = member;
        }
        shortest->role = SAMPLE_OF_CAUSE;
    }
    sort_samples(samples);
}

static void tie_meetings(struct solver *solver, const clock_sample_list *samples)
{
    for (size_t i = 1, first = 0; i < samples->count; i++) {
        const struct clock_sample *own = &samples->items[i], *leader = &samples->items[first];

        if (own->key != leader->key)
            first = i;
        else if (own->role == SAMPLE_OF_MEETING)
            need_memory(ARRAY_PUSH(solver->meetings, (struct tie){leader->rank, own->rank,
                                                                  leader->end_ns - own->end_ns}) &&
                        ARRAY_PUSH(solver->meetings, (struct tie){own->rank, leader->rank,
                                                                  own->end_ns - leader->end_ns}));
    }
    condense(&solver->meetings, true);
}

/* Gives each rank its offset within its cluster. */
static void form_clusters(struct solver *solver)
{
    rank_list reached = {0};

    for (size_t rank = 0; rank < solver->count; rank++)
        solver->clusters[rank] = UNKNOWN;
    for (int32_t first = 0; (size_t)first < solver->count; first++) {
        if (solver->clusters[first] != UNKNOWN)
            continue;
        solver->clusters[first] = first;
        solver->clocks[first].offset_ns = 0;
        reached.count = 0;
        need_memory(ARRAY_PUSH(reached, first));
        for (size_t next = 0; next < reached.count; next++) {
            int32_t rank = reached.items[next];

            FOR_EACH_TIE_FROM(solver->meetings, rank, tie)
            {
                if (solver->clusters[tie->to] != UNKNOWN)
                    continue;
                solver->clusters[tie->to] = first;
                solver->clocks[tie->to].offset_ns =
                    sum_of(solver->clocks[rank].offset_ns, tie->shift_ns);
                need_memory(ARRAY_PUSH(reached, tie->to));
            }
        }
    }
    ARRAY_FREE(reached);
}

static void bind_effect(struct solver *solver, const struct clock_sample *cause,
                        const struct clock_sample *effect)
{
    int32_t from = solver->clusters[cause->rank], to = solver->clusters[effect->rank];
    int64_t shift_ns =
        sum_of(cause->begin_ns, solver->clocks[cause->rank].offset_ns) -
        sum_of(effect->found_ns - LEAST_TRANSFER_NS, solver->clocks[effect->rank].offset_ns);

    need_memory(from == to || (ARRAY_PUSH(solver->bounds[0], (struct tie){from, to, shift_ns}) &&
                               ARRAY_PUSH(solver->bounds[1], (struct tie){to, from, shift_ns})));
}

static void bind_clusters(struct solver *solver, const clock_sample_list *samples)
{
    for (size_t first = 0, end; first < samples->count; first = end) {
        size_t effects = first;

        end = end_of_key(samples, first);
        while (effects < end && samples->items[effects].role != SAMPLE_OF_EFFECT)
            effects++;
        for (size_t effect = effects; effect < end; effect++)
            for (size_t cause = first; cause < effects; cause++)
                bind_effect(solver, &samples->items[cause], &samples->items[effect]);
    }
    condense(&solver->bounds[0], false);
    condense(&solver->bounds[1], false);
}

/* Finds one limit of each cluster that is not placed, and that those in `placed` lead to. */
static void push_limits(struct solver *solver, const rank_list *placed, int side,
                        rank_list *limited)
{
    int64_t *limits = solver->limits[side];
    rank_list queue = {0};

    for (size_t i = 0; i < placed->count; i++) {
        limits[placed->items[i]] =
            side ? -solver->offsets[placed->items[i]] : solver->offsets[placed->items[i]];
        need_memory(ARRAY_PUSH(queue, placed->items[i]));
    }
    for (size_t next = 0; next < queue.count; next++) {
        int32_t cluster = queue.items[next];

        FOR_EACH_TIE_FROM(solver->bounds[side], cluster, tie)
        {
            int64_t limit_ns = sum_of(limits[cluster], tie->shift_ns);
            uint8_t *moves = &solver->moves[2 * tie->to + side];

            if (solver->offsets[tie->to] != UNPLACED || (*moves && limit_ns <= limits[tie->to]) ||
                *moves == MOVES_PER_CLUSTER)
                continue;
            limits[tie->to] = limit_ns;
            need_memory(ARRAY_PUSH(queue, tie->to) &&
                        ((*moves)++ || ARRAY_PUSH(*limited, tie->to)));
        }
    }
    ARRAY_FREE(queue);
}

/* The calls of the rank that waits least show how long a transfer takes at most. */
static int64_t transfer_ns_of(const clock_sample_list *samples, int32_t rank)
{
    int64_t shortest_ns = INT64_MAX;

    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].rank == rank && samples->items[i].role == SAMPLE_OF_EFFECT)
            shortest_ns = MIN(shortest_ns, samples->items[i].end_ns - samples->items[i].begin_ns);
    return shortest_ns == INT64_MAX ? 0 : shortest_ns;
}

static int64_t offset_within_limits(const struct solver *solver, int32_t cluster,
                                    int64_t transfer_ns)
{
    int64_t least_ns = solver->limits[0][cluster], greatest_ns = -solver->limits[1][cluster];

    if (!solver->moves[2 * cluster] || !solver->moves[2 * cluster + 1])
        return solver->moves[2 * cluster] ? least_ns : greatest_ns;
    return least_ns + MIN((greatest_ns - least_ns) / 2, transfer_ns);
}

/* Places the root's cluster, and all that messages tie to it in either direction. */
static void place_from(struct solver *solver, const clock_sample_list *samples, int32_t root,
                       int64_t offset_ns)
{
    rank_list placed = {0}, limited = {0};
    int64_t transfer_ns = UNKNOWN;

    solver->offsets[solver->clusters[root]] = offset_ns;
    solver->clocks[solver->clusters[root]].root = root;
    need_memory(ARRAY_PUSH(placed, solver->clusters[root]));
    while (placed.count) {
        push_limits(solver, &placed, 0, &limited);
        push_limits(solver, &placed, 1, &limited);
        if (limited.count && transfer_ns == UNKNOWN)
            transfer_ns = transfer_ns_of(samples, root);
        for (size_t i = 0; i < limited.count; i++) {
            solver->offsets[limited.items[i]] =
                offset_within_limits(solver, limited.items[i], transfer_ns);
            solver->clocks[limited.items[i]].root = root;
        }
        ARRAY_FREE(placed);
        placed = limited;
        limited = (rank_list){0};
    }
}

static int compare_waiting(const void *left, const void *right, void *context)
{
    const struct solved_clock *clocks = context;
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;

    return COMPARE(clocks[a].mpi_ns, clocks[b].mpi_ns) ?: COMPARE(a, b);
}

static void place_clusters(struct solver *solver, const clock_sample_list *samples)
{
    struct solved_clock *clocks = solver->clocks;
    int32_t *order = need_bytes(solver->count * sizeof *order);

    for (size_t rank = 0; rank < solver->count; rank++) {
        order[rank] = (int32_t)rank;
        solver->offsets[rank] = UNPLACED;
    }
    qsort_r(order, solver->count, sizeof *order, compare_waiting, clocks);
    for (const int32_t *rank = order; rank < order + solver->count; rank++)
        if (solver->offsets[solver->clusters[*rank]] == UNPLACED)
            place_from(
                solver, samples, *rank,
                sum_of(clocks[*order].end_ns - clocks[*rank].end_ns, -clocks[*rank].offset_ns));
    for (size_t rank = 0; rank < solver->count; rank++) {
        clocks[rank].offset_ns =
            sum_of(clocks[rank].offset_ns, solver->offsets[solver->clusters[rank]]);
        clocks[rank].root = clocks[solver->clusters[rank]].root;
    }
    free(order);
}

void solve_clocks(clock_sample_list *samples, struct solved_clock *clocks, size_t count)
{
    struct solver solver = {
        clocks,
        count,
        need_bytes(count * sizeof(int32_t)),
        .limits = {need_bytes(count * sizeof(int64_t)), need_bytes(count * sizeof(int64_t))},
        .offsets = need_bytes(count * sizeof(int64_t)),
        .moves = need_bytes(2 * count)};

    sort_samples(samples);
    weaken_rare_meetings(samples, count);
    tie_meetings(&solver, samples);
    form_clusters(&solver);
    bind_clusters(&solver, samples);
    place_clusters(&solver, samples);
    for (int side = 0; side < 2; side++) {
        ARRAY_FREE(solver.bounds[side]);
        free(solver.limits[side]);
    }
    ARRAY_FREE(solver.meetings);
    free(solver.clusters);
    free(solver.offsets);
    free(solver.moves);
}
