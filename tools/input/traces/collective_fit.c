#include "input/traces/collective_fit.h"

#include "input/traces/series_pairing.h"

#include <math.h>

enum {
    PAIRS_PER_TOLERATED_CONFLICT = 50,
    LEAST_PAIRS_FOR_DRIFT = 24,
    /* Messages without peers are paired because their ends agree, so they seem to fit better than
     * they do. */
    MESSAGE_DOUBT_NS = 150000,
    /* Kernels that may not belong together are doubted by this part of the offset that they ask
     * for. */
    OFFSET_PART = 16,
    /* Where the group is named, the kernels are known to belong together. */
    NAMED_SPREAD_LIMIT_NS = 20000000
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
};

/* Pipeline stages run the same kernels at the same pace, but not together. Only the next one gets
 * their messages. */
static bool may_pair(const struct trace_file *a, const struct trace_file *b,
                     const struct collective *kernel)
{
    int64_t stages_apart =
        llabs((int64_t)a->label.coordinate[AXIS_PP] - b->label.coordinate[AXIS_PP]);

    if (kernel->is_message)
        return kernel->peer != UNKNOWN || stages_apart <= 1;
    return kernel->has_named_group || !stages_apart;
}

/* Moves on to the next series that both files have. Starts with a zeroed pairing. */
static bool next_shared_series(const struct trace_file *known, const struct trace_file *file,
                               struct series_pairing *pairing)
{
    const struct collective *next =
        pairing->own.items ? pairing->own.items + pairing->own.count : file->collectives.kept.items;

    for (; next && next < file->collectives.kept.items + file->collectives.kept.count;
         next += pairing->own.count) {
        pairing->own = collectives_of_series(&file->collectives, next->series);
        pairing->known =
            collectives_of_series(&known->collectives, series_at_peer(next, file->rank));
        if (pairing->known.count && (next->peer == UNKNOWN || next->peer == known->rank) &&
            may_pair(known, file, next))
            return true;
    }
    return false;
}

bool share_collectives(const struct trace_file *a, const struct trace_file *b)
{
    return next_shared_series(a, b, &(struct series_pairing){0});
}

/* It takes the first step that both have. */
static struct series_pairing start_pairing(struct trace_file *known, const struct trace_file *file)
{
    struct series_pairing pairing = {
        .wall_offset_ns =
            file->shift_ns - (merged_time_ns(known, known->first_ns) - known->first_ns)};
    int64_t first = UNKNOWN, kept_ns = INT64_MIN;

    for (size_t i = 0; i < file->collectives.kept.count; i++)
        kept_ns = MAX(kept_ns, file->collectives.kept.items[i].start_ns);
    for (size_t i = 0; i < file->collectives.steps.count; i++)
        for (size_t j = 0; j < known->collectives.steps.count; j++) {
            struct step_start own = file->collectives.steps.items[i],
                              other = known->collectives.steps.items[j];

            if (own.number != other.number || own.time_ns > kept_ns ||
                (pairing.has_step && own.number > first))
                continue;
            first = own.number;
            pairing.has_step = true;
            pairing.own_step_ns = own.time_ns;
            pairing.step_offset_ns = other.time_ns - own.time_ns;
        }
    return pairing;
}

static void add_pair(struct pairs *pairs, struct trace_file *known, const struct trace_file *file,
                     const struct collective *a, const struct collective *b)
{
    int64_t end_ns = b->end_ns + file->shift_ns;

    pairs->items[pairs->count++] = (struct pair){end_ns, merged_time_ns(known, a->end_ns) - end_ns,
                                                 b->end_ns - b->start_ns, a->end_ns - a->start_ns};
}

/* Whether the first kernel is one that the other file lacks, going by the offset of the last pair.
 */
static bool is_extra(const struct collective *kernel, const struct collective *end,
                     int64_t other_start_ns, int64_t other_end_ns)
{
    return kernel + 1 < end && kernel->end_ns < other_start_ns &&
           llabs(kernel[1].end_ns - other_end_ns) < (other_end_ns - kernel->end_ns) / 8;
}

static void pair_in_order(struct pairs *pairs, struct trace_file *known,
                          const struct trace_file *file, const struct series_pairing *pairing)
{
    ptrdiff_t shift;

    if (!pairing_find_shift(pairing, &shift))
        return;
    const struct collective *a = pairing->known.items + MAX(shift, 0),
                            *a_end = pairing->known.items + pairing->known.count;
    const struct collective *b = pairing->own.items + MAX(-shift, 0),
                            *b_end = pairing->own.items + pairing->own.count;
    int64_t offset_ns = a->end_ns - b->end_ns;
    size_t skips = 1 + pairing->own.count / 20;

    while (a < a_end && b < b_end) {
        bool skips_known =
            skips && is_extra(a, a_end, b->start_ns + offset_ns, b->end_ns + offset_ns);
        bool skips_own =
            skips && is_extra(b, b_end, a->start_ns - offset_ns, a->end_ns - offset_ns);

        if (skips_known || skips_own) {
            skips_known ? a++ : b++;
            skips--;
            continue;
        }
        offset_ns = a->end_ns - b->end_ns;
        add_pair(pairs, known, file, a++, b++);
    }
}

static void pair_messages(struct pairs *pairs, struct trace_file *known,
                          const struct trace_file *file, const struct series_pairing *pairing)
{
    int64_t offset_ns, width_ns;

    if (!pairing_find_peak(pairing, &offset_ns, &width_ns))
        return;
    for (const struct collective *own = pairing->own.items;
         own < pairing->own.items + pairing->own.count; own++) {
        const struct collective *other = series_nearest(pairing->known, own->end_ns + offset_ns);

        if (llabs(other->end_ns - own->end_ns - offset_ns) <= width_ns)
            add_pair(pairs, known, file, other, own);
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

static int64_t usual_length_ns(const struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        pairs->scratch[i] = MIN(pairs->items[i].own_ns, pairs->items[i].known_ns);
    return percentile(pairs->scratch, pairs->count, 50);
}

static void fit_pairs(struct pairs *pairs, int64_t spread_limit_ns, struct collective_fit *fit)
{
    qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_numbers);
    fit->line = median_line(pairs, 0, pairs->count, 0);
    fit->error_ns = error_of(pairs, &fit->line);
    if (pairs->count >= LEAST_PAIRS_FOR_DRIFT)
        try_drift(pairs, fit);
    if (count_conflicts(pairs, &fit->line) > pairs->count / PAIRS_PER_TOLERATED_CONFLICT)
        fit->why_declined = "the collectives conflict: at the best offset, some end on one rank "
                            "before they begin on another";
    else if (fit->error_ns > MAX(spread_limit_ns, usual_length_ns(pairs) / 4))
        fit->why_declined =
            "the collectives conflict: at the best offset, their ends still differ too much";
    /* Clocks that agree as well as we can tell, like those of one host, are left alone. */
    if (fit->line.slope == 0 && llabs(fit->line.offset_ns) <= MIN(fit->error_ns, STAMP_ERROR_NS)) {
        fit->error_ns += llabs(fit->line.offset_ns);
        fit->line.offset_ns = 0;
    }
}

/* Other groups run the same kernels at the same pace, and would fit too, but at another time. */
static bool is_plausible(const struct series_pairing *pairing, const struct collective_fit *fit)
{
    int64_t offset_ns = fit->line.offset_ns;

    return !pairing->has_step || llabs(offset_ns) <= USUAL_SKEW_NS ||
           llabs(offset_ns - (pairing->step_offset_ns - pairing->wall_offset_ns)) <= USUAL_SKEW_NS;
}

/* Fits the pairs, and uses them up. */
static struct collective_fit fit_of(struct pairs *pairs, int64_t spread_limit_ns)
{
    struct collective_fit fit = {.pairs = pairs->count};

    if (pairs->count < LEAST_PAIRS)
        fit.why_declined = "the ranks share fewer than 3 collectives";
    else
        fit_pairs(pairs, spread_limit_ns, &fit);
    /* A few pairs may agree by chance. */
    fit.doubt_ns = fit.error_ns + (fit.error_ns + STAMP_ERROR_NS) * 4 * LEAST_PAIRS /
                                      (int64_t)MAX(pairs->count, 1U);
    pairs->count = 0;
    return fit;
}

static void keep_better(struct collective_fit *best, struct collective_fit fit)
{
    if (fit.why_declined ? best->why_declined && fit.pairs > best->pairs
                         : best->why_declined || fit.doubt_ns < best->doubt_ns)
        *best = fit;
}

/* A series that does not name its group may be that of different groups, and sends may be over long
 * before their receives. So each of those is fitted by itself. */
static bool is_pooled(const struct collective *kernel)
{
    return kernel->has_named_group && !kernel->is_message;
}

static void fit_all(struct pairs *pairs, struct trace_file *known, struct trace_file *file,
                    struct collective_fit *best)
{
    const struct series_pairing start = start_pairing(known, file);

    for (struct series_pairing pairing = start; next_shared_series(known, file, &pairing);)
        if (is_pooled(pairing.own.items))
            pair_in_order(pairs, known, file, &pairing);
    *best = fit_of(pairs, NAMED_SPREAD_LIMIT_NS);
    for (struct series_pairing pairing = start; next_shared_series(known, file, &pairing);) {
        bool is_message = pairing.own.items->is_message && pairing.own.items->peer == UNKNOWN;

        if (is_message)
            pair_messages(pairs, known, file, &pairing);
        else if (!is_pooled(pairing.own.items))
            pair_in_order(pairs, known, file, &pairing);
        struct collective_fit fit = fit_of(pairs, END_SPREAD_LIMIT_NS);

        if (is_message)
            fit.doubt_ns +=
                MESSAGE_DOUBT_NS *
                (int64_t)MAX(MIN(pairing.own.count, pairing.known.count) / MAX(2 * fit.pairs, 1U),
                             1U);
        if (is_message || !pairing.own.items->has_named_group)
            fit.doubt_ns += MIN(llabs(fit.line.offset_ns), USUAL_SKEW_NS) / OFFSET_PART;
        if (fit.why_declined || is_plausible(&pairing, &fit))
            keep_better(best, fit);
    }
}

bool fit_collectives(struct trace_file *known, struct trace_file *file, struct collective_fit *fit)
{
    size_t room = file->collectives.kept.count + 1;
    struct pairs pairs = {.items = malloc(room * sizeof *pairs.items),
                          .scratch = malloc(room * sizeof *pairs.scratch)};
    bool has_room = pairs.items && pairs.scratch;

    if (has_room)
        fit_all(&pairs, known, file, fit);
    free(pairs.items);
    free(pairs.scratch);
    return has_room;
}
