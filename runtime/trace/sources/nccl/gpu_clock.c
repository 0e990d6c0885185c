#include "trace/sources/nccl/gpu_clock.h"

#include "base/binary_search.h"
#include "base/compiler.h"

#include <math.h>

enum {
    WINDOW_NS = 20000000,
    KNOT_LIMIT = 1 << 14,
    NEIGHBOURS = 32, /* on each side */
    NOISE_NS = 250
};

#define DRIFT_LIMIT 200e-6
/* How far a clock may stray from a straight line: 50 ns in 1 s, and 5 us in 10 s. */
#define WANDER_PER_NS 5e-17

static void halve(struct gpu_clock *clock)
{
    struct gpu_knot *knots = clock->knots.items;

    clock->knots.count /= 2;
    for (size_t i = 0; i < clock->knots.count; i++)
        knots[i] = knots[2 * i + (knots[2 * i + 1].offset_ns < knots[2 * i].offset_ns)];
    clock->halvings = MIN(clock->halvings + 1, 24);
}

bool gpu_clock_observe(struct gpu_clock *clock, int64_t gpu_ns, int64_t host_ns)
{
    struct gpu_knot knot = {gpu_ns, host_ns - gpu_ns};

    if (clock->knots.count && host_ns < clock->window_end_ns) {
        struct gpu_knot *last = &clock->knots.items[clock->knots.count - 1];

        if (knot.offset_ns < last->offset_ns)
            *last = knot;
        return true;
    }
    if (clock->knots.count == KNOT_LIMIT)
        halve(clock);
    clock->window_end_ns = host_ns + ((int64_t)WINDOW_NS << clock->halvings);
    return ARRAY_PUSH(clock->knots, knot);
}

static int compare_knots(const void *left, const void *right)
{
    const struct gpu_knot *a = left, *b = right;

    return COMPARE(a->gpu_ns, b->gpu_ns) ?: COMPARE(a->offset_ns, b->offset_ns);
}

/* All of a window's reports may have been late. Its knot then lies above every straight line that
 * stays under its neighbours. */
static bool was_delayed(const struct gpu_clock *clock, size_t index)
{
    const struct gpu_knot *knots = clock->knots.items, *own = &knots[index];
    double least_slope = -DRIFT_LIMIT, most_slope = DRIFT_LIMIT;

    for (size_t i = index - MIN(index, NEIGHBOURS);
         i < MIN(index + NEIGHBOURS + 1, clock->knots.count); i++) {
        double distance = fmax((double)llabs(knots[i].gpu_ns - own->gpu_ns), 1);
        double slope = ((double)(knots[i].offset_ns - own->offset_ns) + NOISE_NS) / distance +
                       WANDER_PER_NS * distance;

        if (i < index)
            least_slope = fmax(least_slope, -slope);
        else if (i > index)
            most_slope = fmin(most_slope, slope);
    }
    return least_slope > most_slope;
}

bool gpu_clock_fit(struct gpu_clock *clock)
{
    struct gpu_clock prompt = {0};

    if (!clock->knots.count)
        return true;
    if (!ARRAY_RESERVE(prompt.knots, clock->knots.count))
        return false;
    qsort(clock->knots.items, clock->knots.count, sizeof *clock->knots.items, compare_knots);
    for (size_t i = 0; i < clock->knots.count; i++)
        if (!was_delayed(clock, i))
            prompt.knots.items[prompt.knots.count++] = clock->knots.items[i];
    gpu_clock_free(clock);
    *clock = prompt;
    return true;
}

static double slope_between(const struct gpu_knot *early, const struct gpu_knot *late)
{
    return (double)(late->offset_ns - early->offset_ns) /
           (double)MAX(late->gpu_ns - early->gpu_ns, 1);
}

static bool is_at_or_before(const void *knots, size_t index, int64_t gpu_ns)
{
    return ((const struct gpu_knot *)knots)[index].gpu_ns <= gpu_ns;
}

int64_t gpu_clock_host_ns(const struct gpu_clock *clock, int64_t gpu_ns)
{
    const struct gpu_knot *knots = clock->knots.items;

    if (!clock->knots.count)
        return gpu_ns;
    size_t high = lower_bound(knots, 1, clock->knots.count, gpu_ns, is_at_or_before),
           low = high - 1;
    /* Beyond the ends, and across a step of the timer, the drift is only a guess. */
    bool is_inside = high < clock->knots.count && gpu_ns >= knots[low].gpu_ns;
    double slope = is_inside ? slope_between(&knots[low], &knots[high]) : INFINITY;
    if (fabs(slope) > 2 * DRIFT_LIMIT) {
        slope = slope_between(&knots[low - MIN(low, NEIGHBOURS)],
                              &knots[MIN(low + NEIGHBOURS, clock->knots.count - 1)]);
        slope = fabs(slope) > DRIFT_LIMIT ? 0 : slope;
        low += is_inside && knots[high].gpu_ns - gpu_ns < gpu_ns - knots[low].gpu_ns;
    }
    return gpu_ns + knots[low].offset_ns + llround(slope * (double)(gpu_ns - knots[low].gpu_ns));
}

void gpu_clock_free(struct gpu_clock *clock)
{
    ARRAY_FREE(clock->knots);
}
