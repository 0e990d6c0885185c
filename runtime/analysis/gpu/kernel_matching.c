#include "analysis/gpu/kernel_matching.h"

#include "analysis/gpu/collectives.h"
#include "base/hash.h"

/* Where kernels do not name their group, we try the ranks that agree on these axes: a pipeline
 * stage, then its tensor-parallel groups, then its data-parallel groups. */
static const unsigned guessed_groups[] = {1 << AXIS_PP, 1 << AXIS_PP | 1 << AXIS_DP | 1 << AXIS_CP,
                                          1 << AXIS_PP | 1 << AXIS_TP | 1 << AXIS_CP};

static int compare_rows(const void *left, const void *right)
{
    const struct kernel_row *a = left, *b = right;

    return COMPARE(a->parts->series, b->parts->series)
               ?: COMPARE(a->group_id, b->group_id) ?: COMPARE(a->rank, b->rank);
}

/* How many rows at the start are of one series and group. */
static size_t group_size(const struct kernel_row *rows, size_t count)
{
    size_t size = 1;

    while (size < count && rows[size].parts->series == rows->parts->series &&
           rows[size].group_id == rows->group_id)
        size++;
    return size;
}

/* If so, only the agreement of their ends shows that the kernels belong together. */
static bool is_doubtful(const struct kernel_matching *matching, const struct kernel_row *rows)
{
    return matching->clock_error_ns == UNKNOWN || !rows->parts->is_known_collective;
}

static struct gpu_collective collective_at(const struct kernel_matching *matching,
                                           const struct kernel_row *rows, size_t count,
                                           size_t index)
{
    struct gpu_collective collective = {INT64_MAX, INT64_MIN, .member_count = (uint32_t)count,
                                        .name = rows->name};
    int64_t first_end_ns = INT64_MAX, last_end_ns = INT64_MIN;

    for (const struct kernel_row *row = rows; row < rows + count; row++) {
        const struct kernel_part *kernel = &row->parts[index];

        if (kernel->start_ns > collective.last_start_ns) {
            collective.last_start_ns = kernel->start_ns;
            collective.last_rank = row->rank;
        }
        collective.first_start_ns = MIN(collective.first_start_ns, kernel->start_ns);
        first_end_ns = MIN(first_end_ns, kernel->end_ns);
        last_end_ns = MAX(last_end_ns, kernel->end_ns);
    }
    collective.end_spread_ns = last_end_ns - first_end_ns;
    collective.noise_ns = is_doubtful(matching, rows) ? collective.end_spread_ns : 0;
    collective.is_impossible =
        collective.last_start_ns - first_end_ns - STAMP_ERROR_NS > MAX(matching->clock_error_ns, 0);
    return collective;
}

/* How many kernels of each row can be paired, or 0. */
static size_t common_count(const struct kernel_matching *matching, const struct kernel_row *rows,
                           size_t count)
{
    size_t least = rows->count, most = rows->count;

    for (size_t i = 1; i < count; i++) {
        least = MIN(least, rows[i].count);
        most = MAX(most, rows[i].count);
    }
    return most - least <= matching->is_cut ? least : 0;
}

static enum match_outcome judge(const struct kernel_matching *matching,
                                const struct kernel_row *rows, size_t count)
{
    size_t common = common_count(matching, rows, count), conflicts = 0, scattered = 0;

    if (count == 1)
        return KERNELS_ALONE;
    if (!common)
        return KERNELS_UNEQUAL;
    for (size_t i = 0; i < common; i++) {
        struct gpu_collective collective = collective_at(matching, rows, count, i);

        conflicts += collective.is_impossible;
        scattered += collective.end_spread_ns > END_SPREAD_LIMIT_NS;
    }
    if (conflicts > common / PAIRS_PER_TOLERATED_CONFLICT)
        return KERNELS_CONFLICTING;
    return is_doubtful(matching, rows) && scattered > common / 10 ? KERNELS_SCATTERED
                                                                  : KERNELS_MATCHED;
}

static void split_by_axes(struct kernel_row *rows, size_t count, unsigned axes)
{
    for (struct kernel_row *row = rows; row < rows + count; row++) {
        row->group_id = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            if (axes >> axis & 1)
                row->group_id = hash_add(row->group_id, (uint32_t)row->label.coordinate[axis]);
    }
    qsort(rows, count, sizeof *rows, compare_rows);
}

static void guess_groups(const struct kernel_matching *matching, struct kernel_row *rows,
                         size_t count)
{
    size_t best = 0, most_matched = 0;

    for (size_t guess = 0; guess < COUNT_OF(guessed_groups) && most_matched < count; guess++) {
        size_t matched = 0;

        split_by_axes(rows, count, guessed_groups[guess]);
        for (size_t at = 0, size; at < count; at += size) {
            size = group_size(rows + at, count - at);
            matched += judge(matching, rows + at, size) == KERNELS_MATCHED ? size : 0;
        }
        if (matched > most_matched) {
            most_matched = matched;
            best = guess;
        }
    }
    split_by_axes(rows, count, guessed_groups[best]);
}

static bool match_group(struct kernel_matching *matching, struct kernel_row *rows, size_t count)
{
    enum match_outcome outcome = judge(matching, rows, count);
    size_t matched = outcome == KERNELS_MATCHED ? common_count(matching, rows, count) : 0;
    uint64_t group_id = 0;

    for (size_t i = 0; i < count; i++)
        group_id = hash_add(group_id, (uint64_t)rows[i].rank);
    for (struct kernel_row *row = rows; row < rows + count; row++) {
        row->group_id = group_id;
        row->group_size = (uint32_t)count;
        row->matched = matched;
        row->first_collective = matching->collectives.count;
        matching->kernels[outcome] += matched ? 0 : (int64_t)row->count;
    }
    for (size_t i = 0; i < matched; i++) {
        struct gpu_collective collective = collective_at(matching, rows, count, i);

        matching->kernels[collective.is_impossible ? KERNELS_CONFLICTING : KERNELS_MATCHED] +=
            (int64_t)count;
        if (matching->collectives.count == NO_COLLECTIVE ||
            !ARRAY_PUSH(matching->collectives, collective))
            return false;
    }
    return true;
}

static bool match_series(struct kernel_matching *matching, struct kernel_row *rows, size_t count)
{
    if (!rows->parts->has_named_group)
        guess_groups(matching, rows, count);
    for (size_t at = 0, size; at < count; at += size) {
        size = group_size(rows + at, count - at);
        if (!match_group(matching, rows + at, size))
            return false;
    }
    return true;
}

bool kernel_matching_run(struct kernel_matching *matching)
{
    struct kernel_row *rows = matching->rows.items;
    size_t count = matching->rows.count;

    if (count)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t at = 0, size; at < count; at += size) {
        size = group_size(rows + at, count - at);
        if (!match_series(matching, rows + at, size))
            return false;
    }
    return true;
}

void kernel_matching_free(struct kernel_matching *matching)
{
    for (size_t i = 0; i < matching->rows.count; i++)
        free(matching->rows.items[i].parts);
    ARRAY_FREE(matching->rows);
    ARRAY_FREE(matching->collectives);
}

/* With clocks that nothing has checked, a few that fit among many that do not prove nothing. */
bool kernel_matches_are_chance(const int64_t kernels[MATCH_OUTCOME_COUNT], int64_t clock_error_ns)
{
    return clock_error_ns == UNKNOWN &&
           kernels[KERNELS_CONFLICTING] + kernels[KERNELS_SCATTERED] > kernels[KERNELS_MATCHED];
}

const char *kernel_mismatch_reason(const int64_t kernels[MATCH_OUTCOME_COUNT])
{
    static const char *const reasons[MATCH_OUTCOME_COUNT] = {
        [KERNELS_ALONE] = "no other rank in the trace runs them",
        [KERNELS_UNEQUAL] = "the ranks hold different numbers of them",
        [KERNELS_CONFLICTING] = "taken in order, some end on one rank before they begin on another",
        [KERNELS_SCATTERED] = "taken in order, their ends differ by over 1 ms between ranks"};
    int commonest = KERNELS_ALONE;

    for (int outcome = KERNELS_ALONE; outcome < MATCH_OUTCOME_COUNT; outcome++)
        commonest = kernels[outcome] > kernels[commonest] ? outcome : commonest;
    return kernels[commonest] ? reasons[commonest] : NULL;
}
