#include "input/traces/series_pairing.h"

#include "base/binary_search.h"
#include "trace/model/model.h"

#include <math.h>

enum {
    SHIFTS_TRIED = 48, /* on each side of the likeliest */
    SAMPLED_PAIRS = 24,
    VOTERS = 128,
    VOTES_EACH = 16,
    LEAST_VOTES = 4,
    WIDEST_PEAK_NS = 200000
};

static bool ends_before(const void *all, size_t index, int64_t time_ns)
{
    return ((const struct collective *)all)[index].end_ns < time_ns;
}

static bool starts_before(const void *all, size_t index, int64_t time_ns)
{
    return ((const struct collective *)all)[index].start_ns < time_ns;
}

static ptrdiff_t count_begun(struct series_run run, int64_t time_ns)
{
    return (ptrdiff_t)lower_bound(run.items, 0, run.count, time_ns, starts_before);
}

static size_t count_ended(struct series_run run, int64_t time_ns)
{
    return lower_bound(run.items, 0, run.count, time_ns, ends_before);
}

const struct collective *series_nearest(struct series_run run, int64_t end_ns)
{
    const struct collective *next = run.items + MIN(count_ended(run, end_ns), run.count - 1);

    return next > run.items && end_ns - next[-1].end_ns < next->end_ns - end_ns ? next - 1 : next;
}

static ptrdiff_t first_paired(ptrdiff_t shift)
{
    return MAX(-shift, 0);
}

static double offset_at(const struct series_pairing *pairing, ptrdiff_t own, ptrdiff_t shift)
{
    return (double)pairing->known.items[own + shift].end_ns -
           (double)pairing->own.items[own].end_ns;
}

/* By how much the offset changes from pair to pair. Wrong pairs have the jitter of the work
 * between. */
static double roughness_ns(const struct series_pairing *pairing, ptrdiff_t shift)
{
    ptrdiff_t first = first_paired(shift), own = (ptrdiff_t)pairing->own.count,
              known = (ptrdiff_t)pairing->known.count;
    ptrdiff_t count = MIN(own, known - shift) - first;
    double sum_ns = 0;

    if (count < MAX(LEAST_PAIRS, MIN(MIN(own, known) / 3, SAMPLED_PAIRS)))
        return INFINITY;
    ptrdiff_t samples = MIN(count - 1, SAMPLED_PAIRS);

    for (ptrdiff_t i = 0; i < samples; i++) {
        ptrdiff_t at = first + i * (count - 1) / samples;

        /* One missing kernel must not outweigh all else. */
        sum_ns += sqrt(fabs(offset_at(pairing, at + 1, shift) - offset_at(pairing, at, shift)));
    }
    return pow(sum_ns / (double)samples, 2);
}

static ptrdiff_t shift_at_offset(const struct series_pairing *pairing, int64_t offset_ns)
{
    const struct collective *own =
        series_nearest(pairing->own, pairing->known.items->end_ns - offset_ns);

    return (series_nearest(pairing->known, own->end_ns + offset_ns) - pairing->known.items) -
           (own - pairing->own.items);
}

static bool find_shift_by_numbers(const struct series_pairing *pairing, ptrdiff_t *shift)
{
    int64_t sequence = MAX(pairing->known.items->sequence, pairing->own.items->sequence);
    size_t known = 0, own = 0;

    while (known < pairing->known.count && pairing->known.items[known].sequence != sequence)
        known++;
    while (own < pairing->own.count && pairing->own.items[own].sequence != sequence)
        own++;
    *shift = (ptrdiff_t)known - (ptrdiff_t)own;
    return known < pairing->known.count && own < pairing->own.count;
}

static bool agrees_with_wall(const struct series_pairing *pairing, ptrdiff_t shift)
{
    double roughness = roughness_ns(pairing, shift);

    return isfinite(roughness) &&
           fabs(offset_at(pairing, first_paired(shift), shift) - (double)pairing->wall_offset_ns) <=
               STAMP_ERROR_NS + 2 * roughness;
}

/* Whether its pairs mostly overlap, at an offset that the steps or the wall clocks bear out. */
static bool is_convincing(const struct series_pairing *pairing, ptrdiff_t shift, double roughness)
{
    ptrdiff_t first = first_paired(shift),
              end = MIN((ptrdiff_t)pairing->own.count, (ptrdiff_t)pairing->known.count - shift);
    double length_ns = 0;

    for (ptrdiff_t i = first; i < end; i++) {
        const struct collective *own = &pairing->own.items[i],
                                *known = &pairing->known.items[i + shift];

        length_ns += (double)MIN(own->end_ns - own->start_ns, known->end_ns - known->start_ns) /
                     (double)(end - first);
    }
    return roughness < length_ns / 4 &&
           (pairing->has_step || fabs(offset_at(pairing, first, shift) -
                                      (double)pairing->wall_offset_ns) < USUAL_SKEW_NS);
}

/* In a very regular job several shifts fit about as well, and then the likeliest wins. */
bool pairing_find_shift(const struct series_pairing *pairing, ptrdiff_t *shift)
{
    if (pairing->known.items->sequence != UNKNOWN && pairing->own.items->sequence != UNKNOWN)
        return find_shift_by_numbers(pairing, shift);
    ptrdiff_t by_wall = shift_at_offset(pairing, pairing->wall_offset_ns), likeliest = by_wall;

    if (pairing->has_step)
        likeliest = count_begun(pairing->known, pairing->own_step_ns + pairing->step_offset_ns) -
                    count_begun(pairing->own, pairing->own_step_ns);
    else if (!agrees_with_wall(pairing, by_wall))
        likeliest = 0;
    double own_roughness = roughness_ns(pairing, *shift = likeliest),
           least_ns = own_roughness / 3 - 1000;

    if (is_convincing(pairing, likeliest, own_roughness))
        return true;
    for (ptrdiff_t i = 0; i <= 2 * (ptrdiff_t)SHIFTS_TRIED; i++) {
        ptrdiff_t tried =
            (pairing->has_step ? likeliest : by_wall) + (i % 2 ? -(i + 1) / 2 : i / 2);
        double roughness = roughness_ns(pairing, tried);

        if (roughness < least_ns) {
            least_ns = roughness / 1.5;
            *shift = tried;
        }
    }
    return isfinite(least_ns) || (!likeliest && pairing->known.count == pairing->own.count);
}

/* A pair of kernels that would end together at this offset. */
struct vote {
    int64_t offset_ns;
    double length_ns; /* of the longer */
};

struct poll {
    struct vote votes[VOTERS * VOTES_EACH];
    size_t count, voters;
};

static int compare_votes(const void *left, const void *right)
{
    return COMPARE(((const struct vote *)left)->offset_ns, ((const struct vote *)right)->offset_ns);
}

static void take_votes(struct poll *poll, const struct series_pairing *pairing)
{
    poll->count = poll->voters = 0;
    for (const struct collective *own = pairing->own.items;
         own < pairing->own.items + pairing->own.count && poll->voters < VOTERS; own++) {
        int64_t end_ns = own->end_ns + pairing->wall_offset_ns;
        size_t middle = count_ended(pairing->known, end_ns);

        if (!middle || middle == pairing->known.count)
            continue;
        poll->voters++;
        for (size_t i = middle - MIN(middle, VOTES_EACH / 2);
             i < MIN(middle + VOTES_EACH / 2, pairing->known.count); i++) {
            const struct collective *known = &pairing->known.items[i];

            if (llabs(known->end_ns - end_ns) <= USUAL_SKEW_NS)
                poll->votes[poll->count++] = (struct vote){
                    known->end_ns - end_ns,
                    (double)MAX(known->end_ns - known->start_ns, own->end_ns - own->start_ns)};
        }
    }
    qsort(poll->votes, poll->count, sizeof *poll->votes, compare_votes);
}

/* The kernels of the next micro-batch make a peak too, and so do those that follow another at once.
 * The true one explains the most waiting, and is likely to be near. */
static int64_t likeliest_peak(const struct poll *poll, size_t needed, int64_t width_ns)
{
    const struct vote *votes = poll->votes;
    int64_t best_ns = 0;
    double most = 0, length_ns = 0;

    for (size_t first = 0, end = 0; first < poll->count; first++) {
        while (end < poll->count && votes[end].offset_ns - votes[first].offset_ns <= width_ns)
            length_ns += votes[end++].length_ns;
        int64_t middle_ns = votes[(first + end) / 2].offset_ns;
        double weight =
            (double)(end - first) * length_ns / (double)(USUAL_SKEW_NS + llabs(middle_ns));

        if (end - first >= needed && weight > most) {
            most = weight;
            best_ns = middle_ns;
        }
        length_ns -= votes[first].length_ns;
    }
    return best_ns;
}

bool pairing_find_peak(const struct series_pairing *pairing, int64_t *offset_ns, int64_t *width_ns)
{
    struct poll poll;
    size_t agreeing = 0;

    take_votes(&poll, pairing);
    size_t needed = MAX(poll.voters / 4, LEAST_VOTES);

    *width_ns = WIDEST_PEAK_NS;
    for (size_t i = 0; i + needed <= poll.count; i++)
        *width_ns = MIN(*width_ns, poll.votes[i + needed - 1].offset_ns - poll.votes[i].offset_ns);
    if (*width_ns == WIDEST_PEAK_NS)
        return false;
    *width_ns = 4 * *width_ns + STAMP_ERROR_NS;
    for (size_t i = 0; i < poll.count; i++)
        agreeing += llabs(poll.votes[i].offset_ns) <= STAMP_ERROR_NS;
    /* Clocks do not agree that well by chance. */
    *offset_ns = pairing->wall_offset_ns +
                 (agreeing >= needed ? 0 : likeliest_peak(&poll, needed, *width_ns));
    return true;
}
