#include "trace/clocks/clock_model.h"

#include "base/compiler.h"
#include "trace/clocks/clock_smoother.h"

#include <string.h>

enum {
    /* Knots any closer would turn their noise into a steep slope. */
    KNOT_SPACING_NS = 20000000,
    BEND_SPACING_NS = 1000000,
    BEND_LIMIT = 256
};

/* Assumptions behind the stated error, where markers prove nothing. */
static const double unmeasured_drift = 200e-6; /* between two crystals */
static const double unmeasured_wander = 1e-6;  /* of the rate, about its mean */
static const double residual_drift = 50e-6;    /* between the truth and a fitted line */

typedef ARRAY(struct marker) marker_list;

static int64_t width_of(const struct marker *marker)
{
    return marker->high_ns - marker->low_ns;
}

static bool has_both_sides(const struct marker *marker)
{
    return marker->low_ns != -NO_BOUND_NS && marker->high_ns != NO_BOUND_NS;
}

static int compare_widths(const void *a, const void *b)
{
    return (width_of(a) > width_of(b)) - (width_of(a) < width_of(b));
}

static int compare_times(const void *left, const void *right)
{
    const struct marker *a = left, *b = right;

    return a->local_ns != b->local_ns ? (a->local_ns > b->local_ns) - (a->local_ns < b->local_ns)
                                      : compare_widths(a, b);
}

static int64_t scaled(double slope, int64_t ns)
{
    return (int64_t)(slope * (double)ns);
}

int64_t clock_model_offset(struct clock_model *model, int64_t local_ns)
{
    const struct knot *knots = model->knots.items;
    size_t at = model->segment;

    if (!model->knots.count)
        return 0;
    while (at && local_ns < knots[at].local_ns)
        at--;
    while (at + 1 < model->knots.count && local_ns >= knots[at + 1].local_ns)
        at++;
    model->segment = at;
    int64_t since_ns = local_ns - knots[at].local_ns;
    return knots[at].offset_ns + scaled(since_ns < 0 ? model->drift : knots[at].slope, since_ns);
}

/* Limited, so that time runs forward whatever the markers say. */
static double slope_between(const struct knot *a, const struct knot *b)
{
    double slope = (double)(b->offset_ns - a->offset_ns) / (double)(b->local_ns - a->local_ns);

    return MAX(-0.5, MIN(slope, 0.5));
}

static void draw_lines(struct clock_model *model)
{
    struct knot *first = model->knots.items, *last = first + model->knots.count - 1;
    bool drift_stands_out =
        llabs(last->offset_ns - first->offset_ns) > (first->width_ns + last->width_ns) / 4;

    for (struct knot *knot = first; knot < last; knot++)
        knot->slope = slope_between(knot, knot + 1);
    last->slope = model->drift = drift_stands_out ? slope_between(first, last) : 0;
    model->segment = 0;
}

/* The middle of a marker is only as good as the marker is narrow. One that was delayed, say by a
 * busy core, may be far off centre. Those much wider than the better ones are only limits. */
static int64_t widest_trusted(const struct marker *markers, size_t count, struct marker *scratch)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (has_both_sides(&markers[i]))
            scratch[kept++] = markers[i];
    qsort(scratch, kept, sizeof *scratch, compare_widths);
    return kept ? MIN(width_of(&scratch[kept / 4]), NO_BOUND_NS) / 2 * 5 + 2000 : 0;
}

static bool place_trusted_knots(struct clock_model *model, const marker_list *markers,
                                int64_t trusted_ns)
{
    model->knots.count = 0;
    for (size_t i = 0; i < markers->count; i++) {
        const struct marker *marker = &markers->items[i];
        struct knot knot = {marker->local_ns, marker->low_ns + width_of(marker) / 2,
                            width_of(marker), 0};
        struct knot *last = model->knots.count ? &model->knots.items[model->knots.count - 1] : NULL;

        if (!has_both_sides(marker) || knot.width_ns > trusted_ns)
            continue;
        if (last && knot.local_ns - last->local_ns < KNOT_SPACING_NS) {
            if (knot.width_ns < last->width_ns)
                *last = knot;
        } else if (!ARRAY_PUSH(model->knots, knot)) {
            return false;
        }
    }
    if (!smooth_knots(model->knots.items, model->knots.count))
        return false;
    if (model->knots.count)
        draw_lines(model);
    return true;
}

/* Between two knots a wandering clock strays from the line. At twice the spacing it strays four
 * times as far, and that we can see by leaving each knot out in turn. */
static int64_t wander_ns(const struct clock_model *model)
{
    int64_t largest = 0;

    for (size_t i = 1; i + 1 < model->knots.count; i++) {
        const struct knot *knot = &model->knots.items[i];
        int64_t on_line = knot[-1].offset_ns + scaled(slope_between(knot - 1, knot + 1),
                                                      knot->local_ns - knot[-1].local_ns);
        largest = MAX(largest, llabs(knot->offset_ns - on_line) / 4);
    }
    return largest;
}

/* How far from the model a marker allows the truth to be, on either side. */
struct leeway {
    int64_t below_ns, above_ns;
};

static void tighten(struct leeway *leeway, const struct leeway *neighbour, int64_t growth_ns)
{
    leeway->below_ns = MIN(leeway->below_ns, MAX(neighbour->below_ns, 0) + growth_ns);
    leeway->above_ns = MIN(leeway->above_ns, MAX(neighbour->above_ns, 0) + growth_ns);
}

/* Between two markers, the truth may follow the model's bends or ignore them. */
static int64_t leeway_growth(struct clock_model *model, const struct marker *earlier)
{
    int64_t ns = earlier[1].local_ns - earlier->local_ns;
    int64_t before_ns = clock_model_offset(model, earlier->local_ns);
    int64_t change_ns = clock_model_offset(model, earlier[1].local_ns) - before_ns;

    return scaled(model->knots.count > 1 ? residual_drift : unmeasured_drift, ns) +
           llabs(change_ns - scaled(model->drift, ns));
}

/* The largest leeway at any marker with both sides. One that was delayed says little by itself,
 * but the truth cannot have gone far from where its neighbours hold it. */
static bool find_error_at_markers(struct clock_model *model, const marker_list *list,
                                  int64_t *error_ns)
{
    const struct marker *markers = list->items;
    struct leeway *leeways = calloc(list->count + 1, sizeof *leeways);

    for (size_t i = 0; leeways && i < list->count; i++) {
        int64_t offset_ns = clock_model_offset(model, markers[i].local_ns);
        leeways[i] = (struct leeway){offset_ns - markers[i].low_ns, markers[i].high_ns - offset_ns};
        if (i)
            tighten(&leeways[i], &leeways[i - 1], leeway_growth(model, &markers[i - 1]));
    }
    for (size_t i = list->count; leeways && i--;) {
        if (i + 1 < list->count)
            tighten(&leeways[i], &leeways[i + 1], leeway_growth(model, &markers[i]));
        if (has_both_sides(&markers[i]))
            *error_ns = MAX(*error_ns, MAX(leeways[i].below_ns, leeways[i].above_ns));
    }
    bool found = leeways;
    free(leeways);
    return found;
}

/* Past an end knot, the line goes on with the mean drift, which the clock need not do. */
static int64_t error_past_end(const struct clock_model *model, double end_slope, int64_t ns)
{
    const struct knot *first = model->knots.items, *last = first + model->knots.count - 1;
    double unknown_drift = unmeasured_drift;

    if (last > first) {
        double noise = (double)(first->width_ns + last->width_ns) / 2 /
                       (double)(last->local_ns - first->local_ns);
        unknown_drift = MIN(unknown_drift, noise + __builtin_fabs(end_slope - model->drift));
    }
    return scaled(unknown_drift, MAX(ns, 0));
}

static int64_t error_away_from_knots(const struct clock_model *model,
                                     const struct clock_evidence *evidence)
{
    const struct knot *first = model->knots.items, *last = first + model->knots.count - 1;
    int64_t between_ns = model->knots.count > 2
                             ? wander_ns(model)
                             : scaled(unmeasured_wander, (last->local_ns - first->local_ns) / 2);
    int64_t after_ns = error_past_end(model, last > first ? last[-1].slope : 0,
                                      evidence->last_event_ns - last->local_ns);
    /* Our first marker is taken within MPI_Init, and the stated error holds from there on. */
    int64_t before_ns =
        error_past_end(model, first->slope,
                       first->local_ns - (evidence->measured_count ? evidence->measured->local_ns
                                                                   : evidence->first_event_ns));

    return MAX(between_ns, MAX(before_ns, after_ns));
}

/* How far the model would have to move to pass through the marker. */
static int64_t miss_ns(struct clock_model *model, const struct marker *marker)
{
    int64_t offset = clock_model_offset(model, marker->local_ns);

    return offset < marker->low_ns    ? marker->low_ns - offset
           : offset > marker->high_ns ? marker->high_ns - offset
                                      : 0;
}

static bool insert_knot(struct clock_model *model, struct knot knot)
{
    size_t at = 0;

    if (!ARRAY_RESERVE(model->knots, model->knots.count + 1))
        return false;
    struct knot *knots = model->knots.items;
    while (at < model->knots.count && knots[at].local_ns <= knot.local_ns - BEND_SPACING_NS)
        at++;
    if (at < model->knots.count && knots[at].local_ns < knot.local_ns + BEND_SPACING_NS)
        return true;
    memmove(knots + at + 1, knots + at, (model->knots.count++ - at) * sizeof knot);
    knots[at] = knot;
    draw_lines(model);
    return true;
}

/* Bends the line into each wide marker that it misses, the worst first, and uses those up. Also
 * finds the largest miss of a one-sided marker: the truth may be as far again beyond that. */
static bool bend_into_limits(struct clock_model *model, marker_list *markers, int64_t trusted_ns,
                             int64_t *open_miss_ns)
{
    for (int bends = 0; bends < BEND_LIMIT; bends++) {
        struct marker *worst = NULL;
        int64_t worst_miss = 0;
        for (size_t i = 0; i < markers->count; i++) {
            int64_t miss = miss_ns(model, &markers->items[i]);
            if (llabs(miss) > llabs(worst_miss)) {
                worst_miss = miss;
                worst = &markers->items[i];
            }
        }
        if (!worst)
            break;
        int64_t width = MIN(width_of(worst), trusted_ns);
        /* The truth lies somewhat inside the limit, but a near miss justifies no deep bend. */
        int64_t depth = MIN(width / 2, llabs(worst_miss));
        int64_t offset = worst_miss > 0 ? worst->low_ns + depth : worst->high_ns - depth;
        if (!insert_knot(model, (struct knot){worst->local_ns, offset, width, 0}))
            return false;
        if (!has_both_sides(worst))
            *open_miss_ns = MAX(*open_miss_ns, llabs(worst_miss));
        worst->low_ns = -NO_BOUND_NS;
        worst->high_ns = NO_BOUND_NS;
    }
    return true;
}

static void list_in_order(marker_list *markers, const struct clock_evidence *evidence)
{
    size_t measured = evidence->measured_count;

    for (size_t i = 0; i < markers->count; i++)
        markers->items[i] = i < measured ? evidence->measured[i] : evidence->inferred[i - measured];
    qsort(markers->items, markers->count, sizeof *markers->items, compare_times);
}

static int64_t largest_miss_ns(struct clock_model *model, const marker_list *markers)
{
    int64_t largest = 0;

    for (size_t i = 0; i < markers->count; i++)
        largest = MAX(largest, llabs(miss_ns(model, &markers->items[i])));
    return largest;
}

/* Our own markers set the standard, since the program's traffic may always be slower one way. But
 * where it proves their line wrong by more than that could mislead, its markers become knots too.
 */
static bool choose_knots(struct clock_model *model, const struct clock_evidence *evidence,
                         marker_list *markers, int64_t *trusted_ns)
{
    int64_t own_ns = widest_trusted(evidence->measured, evidence->measured_count, markers->items);
    int64_t traffic_ns =
        widest_trusted(evidence->inferred, evidence->inferred_count, markers->items);

    list_in_order(markers, evidence);
    *trusted_ns = own_ns ? own_ns : traffic_ns;
    if (!place_trusted_knots(model, markers, *trusted_ns))
        return false;
    int64_t justified_ns = 2 * MIN(traffic_ns / 2, largest_miss_ns(model, markers));
    if (justified_ns <= *trusted_ns)
        return true;
    *trusted_ns = justified_ns;
    return place_trusted_knots(model, markers, *trusted_ns);
}

static bool fit(struct clock_model *model, const struct clock_evidence *evidence,
                marker_list *markers)
{
    size_t total = evidence->measured_count + evidence->inferred_count;
    int64_t trusted_ns = 0, open_miss_ns = 0, error_ns = 0;

    if (!ARRAY_EXTEND(*markers, total + 1) || !markers->items)
        return false;
    markers->count = total;
    if (!choose_knots(model, evidence, markers, &trusted_ns))
        return false;

    bool guessed = !model->knots.count;
    if (guessed &&
        !ARRAY_PUSH(model->knots, (struct knot){total ? markers->items[0].local_ns - BEND_SPACING_NS
                                                      : evidence->last_event_ns,
                                                evidence->guessed_offset_ns, 0, 0}))
        return false;
    draw_lines(model);
    if (!bend_into_limits(model, markers, trusted_ns, &open_miss_ns))
        return false;
    list_in_order(markers, evidence);
    if (!find_error_at_markers(model, markers, &error_ns))
        return false;
    model->error_ns =
        guessed ? UNKNOWN : error_ns + open_miss_ns + error_away_from_knots(model, evidence);
    return true;
}

bool clock_model_fit(struct clock_model *model, const struct clock_evidence *evidence)
{
    marker_list markers = {0};

    clock_model_free(model);
    bool fitted = fit(model, evidence, &markers);
    ARRAY_FREE(markers);
    return fitted;
}

void clock_model_free(struct clock_model *model)
{
    ARRAY_FREE(model->knots);
    *model = (struct clock_model){0};
}
