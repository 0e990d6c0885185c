#include "input/traces/collective_fit.h"

#include <math.h>

enum {
    LEAST_PAIRS = 3,
    LEAST_PAIRS_FOR_DRIFT = 24
};

#define DRIFT_LIMIT 500e-6

/* Offsets are what `file` has to gain. */
struct pair {
    int64_t time_ns;          /* of its end */
    int64_t offset_ns;        /* that makes the ends meet */
    int64_t own_ns, known_ns; /* durations */
};

struct pairs {
    struct pair *items;
    size_t count;
    int64_t *scratch;
    bool has_unequal_series;
};

/* Pipeline stages run the same kernels at the same pace, but not together. */
static bool may_pair(const struct trace_file *a, const struct trace_file *b, uint64_t series)
{
    return series_has_named_group(series) ||
           a->label.coordinate[AXIS_PP] == b->label.coordinate[AXIS_PP];
}

bool share_collectives(const struct trace_file *a, const struct trace_file *b)
{
    const struct map *totals = &a->collectives.totals;

    for (const struct map_entry *entry = totals->entries;
         totals->count && entry < totals->entries + totals->capacity; entry++)
        if (entry->used && may_pair(a, b, entry->key) &&
            map_find(&b->collectives.totals, entry->key))
            return true;
    return false;
}

static void pair_up(struct trace_file *known, struct trace_file *file, struct pairs *pairs)
{
    const struct collective *a = known->collectives.kept.items, *b = file->collectives.kept.items;
    const struct collective *a_end = a + known->collectives.kept.count;
    const struct collective *b_end = b + file->collectives.kept.count;

    while (a < a_end && b < b_end) {
        if (a->series != b->series) {
            a->series < b->series ? a++ : b++;
            continue;
        }
        /* With one missing, there is no telling which belongs to which. */
        if (*map_find(&known->collectives.totals, a->series) !=
            *map_find(&file->collectives.totals, b->series)) {
            pairs->has_unequal_series = true;
        } else if (may_pair(known, file, a->series)) {
            int64_t end_ns = b->end_ns + file->shift_ns;

            pairs->items[pairs->count++] =
                (struct pair){end_ns, merged_time_ns(known, a->end_ns) - end_ns,
                              b->end_ns - b->start_ns, a->end_ns - a->start_ns};
        }
        a++, b++;
    }
}

static int compare_numbers(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return COMPARE(a, b);
}

static int64_t percentile(int64_t *numbers, size_t count, size_t percent)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return numbers[count * percent / 100];
}

static int64_t residual_ns(const struct pair *pair, const struct knot *line)
{
    return pair->offset_ns - line->offset_ns -
           llround(line->slope * (double)(pair->time_ns - line->local_ns));
}

/* The line of this slope through the median of some pairs, which are in order of time. */
static struct knot median_line(const struct pairs *pairs, size_t first, size_t count, double slope)
{
    struct knot line = {.local_ns = pairs->items[first + count / 2].time_ns, .slope = slope};

    for (size_t i = 0; i < count; i++)
        pairs->scratch[i] = residual_ns(&pairs->items[first + i], &line);
    line.offset_ns = percentile(pairs->scratch, count, 50);
    return line;
}

static int64_t error_of(const struct pairs *pairs, const struct knot *line)
{
    for (size_t i = 0; i < pairs->count; i++)
        pairs->scratch[i] = llabs(residual_ns(&pairs->items[i], line));
    return percentile(pairs->scratch, pairs->count, 90);
}

/* Drift is taken only where it explains most of the scatter. */
static void try_drift(const struct pairs *pairs, struct collective_fit *fit)
{
    size_t third = pairs->count / 3;
    struct knot early = median_line(pairs, 0, third, 0);
    struct knot late = median_line(pairs, pairs->count - third, third, 0);
    double slope = ((double)late.offset_ns - (double)early.offset_ns) /
                   (double)(late.local_ns - early.local_ns + 1);

    if (fabs(slope) > DRIFT_LIMIT)
        return;
    struct knot line = median_line(pairs, 0, pairs->count, slope);
    int64_t error_ns = error_of(pairs, &line);

    if (error_ns < fit->error_ns / 2) {
        fit->line = line;
        fit->error_ns = error_ns;
    }
}

/* No member can finish a collective before another has begun it. */
static size_t count_conflicts(const struct pairs *pairs, const struct knot *line)
{
    size_t conflicts = 0;

    for (const struct pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        int64_t early_ns = residual_ns(pair, line);

        conflicts +=
            early_ns > pair->known_ns + STAMP_ERROR_NS || -early_ns > pair->own_ns + STAMP_ERROR_NS;
    }
    return conflicts;
}

static void fit_pairs(struct pairs *pairs, struct collective_fit *fit)
{
    qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_numbers);
    fit->line = median_line(pairs, 0, pairs->count, 0);
    fit->error_ns = error_of(pairs, &fit->line);
    if (pairs->count >= LEAST_PAIRS_FOR_DRIFT)
        try_drift(pairs, fit);
    if (count_conflicts(pairs, &fit->line) > pairs->count / PAIRS_PER_TOLERATED_CONFLICT)
        fit->why_declined = "the collectives conflict: at the best offset, some end on one rank "
                            "before they begin on another";
    else if (fit->error_ns > END_SPREAD_LIMIT_NS)
        fit->why_declined =
            "the collectives conflict: at the best offset, their ends still differ by "
            "over 1 ms";
    /* Clocks that agree as well as we can tell, like those of one host, are left alone. */
    if (fit->line.slope == 0 && llabs(fit->line.offset_ns) <= MIN(fit->error_ns, STAMP_ERROR_NS)) {
        fit->error_ns += llabs(fit->line.offset_ns);
        fit->line.offset_ns = 0;
    }
}

bool fit_collectives(struct trace_file *known, struct trace_file *file, struct collective_fit *fit)
{
    size_t room = file->collectives.kept.count + 1;
    struct pairs pairs = {.items = malloc(room * sizeof *pairs.items),
                          .scratch = malloc(room * sizeof *pairs.scratch)};
    bool has_room = pairs.items && pairs.scratch;

    if (has_room)
        pair_up(known, file, &pairs);
    *fit = (struct collective_fit){.pairs = pairs.count};
    if (pairs.count >= LEAST_PAIRS)
        fit_pairs(&pairs, fit);
    else if (pairs.has_unequal_series)
        fit->why_declined =
            "the ranks hold different numbers of collectives, so they cannot be paired";
    else
        fit->why_declined = "the ranks share fewer than 3 collectives";
    free(pairs.items);
    free(pairs.scratch);
    return has_room;
}
