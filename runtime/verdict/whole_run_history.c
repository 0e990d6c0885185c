#include "verdict/whole_run_history.h"

#include "analysis/subjects.h"
#include "base/wording.h"
#include "trace/json_text/json_values.h"
#include "verdict/verdict.h"

#include <math.h>
#include <stdio.h>

enum {
    COLUMNS = 100,
    LEAST_SLOW_COLUMNS = 3,
    NEAR_COLUMNS = 2, /* periods that start or end this close together do so at once */
    PERIODS_LISTED = 20
};

/* Of a column's time: a rank is slow there if it computes this much longer than the median. */
#define CLEAR_LEAD 0.1F

struct slow_period {
    size_t index; /* of the rank */
    int first, end;
    float lead; /* the sum over its columns */
};

/* All ranks' histories in the same columns. */
struct chart {
    const struct blame *blame;
    int64_t from_ns, to_ns;
    float (*computing)[COLUMNS]; /* by rank index: the share of each column */
    float medians[COLUMNS];
    ARRAY(struct slow_period) periods; /* the worst of each rank that has one */
};

static double column_start_ns(const struct chart *chart, int column)
{
    return (double)chart->from_ns + (double)(chart->to_ns - chart->from_ns) * column / COLUMNS;
}

/* A rank that has ended waits for the others. */
static double computed_ns(const struct call_history *history, double from_ns, double to_ns)
{
    double length_ns = (double)(history->end - history->start), width_ns = (double)history->column;
    double from = MAX(from_ns - (double)history->start, 0);
    double to = MIN(to_ns - (double)history->start, length_ns), sum_ns = 0;

    for (int i = (int)MIN(from / width_ns, HISTORY_COLUMNS);
         i < HISTORY_COLUMNS && i * width_ns < to; i++) {
        double end = MIN((i + 1) * width_ns, length_ns);
        double inside = MIN(end, to) - MAX(i * width_ns, from);

        if (inside > 0)
            sum_ns += inside * MAX(1 - (double)history->in_calls[i] / (end - i * width_ns), 0);
    }
    return sum_ns;
}

static int compare_shares(const void *left, const void *right)
{
    return COMPARE(*(const float *)left, *(const float *)right);
}

static bool fill_columns(struct chart *chart)
{
    size_t count = chart->blame->rank_count;
    float *shares = calloc(count + 1, sizeof *shares);

    chart->computing = calloc(count + 1, sizeof *chart->computing);
    for (int column = 0; shares && chart->computing && column < COLUMNS; column++) {
        double from_ns = column_start_ns(chart, column), to_ns = column_start_ns(chart, column + 1);

        for (size_t i = 0; i < count; i++)
            shares[i] = chart->computing[i][column] =
                (float)(computed_ns(chart->blame->identities[i].history, from_ns, to_ns) /
                        MAX(to_ns - from_ns, 1));
        qsort(shares, count, sizeof *shares, compare_shares);
        chart->medians[column] = shares[(count - 1) / 2];
    }
    free(shares);
    return shares && chart->computing;
}

/* A few columns without a lead, as while all ranks write a file, do not end a period. */
static struct slow_period worst_period(const struct chart *chart, size_t index)
{
    struct slow_period worst = {index, 0, 0, 0}, period = worst;
    int slow_columns = 0;

    for (int column = 0; column < COLUMNS; column++) {
        float lead = chart->computing[index][column] - chart->medians[column];

        if (lead < CLEAR_LEAD)
            continue;
        if (!slow_columns || column > period.end + MIN(slow_columns / 4, NEAR_COLUMNS)) {
            period = (struct slow_period){index, column, column, 0};
            slow_columns = 0;
        }
        period.end = column + 1;
        period.lead += lead;
        if (++slow_columns >= LEAST_SLOW_COLUMNS && period.lead > worst.lead)
            worst = period;
    }
    return worst;
}

static int compare_periods(const void *left, const void *right)
{
    const struct slow_period *a = left, *b = right;

    return COMPARE(b->lead, a->lead) ?: COMPARE(a->index, b->index);
}

static bool find_periods(struct chart *chart)
{
    for (size_t i = 0; i < chart->blame->rank_count; i++) {
        struct slow_period period = worst_period(chart, i);

        if (period.end && !ARRAY_PUSH(chart->periods, period))
            return false;
    }
    if (chart->periods.count)
        qsort(chart->periods.items, chart->periods.count, sizeof(struct slow_period),
              compare_periods);
    return true;
}

static double lead_share(const struct slow_period *period)
{
    return (double)period->lead / (period->end - period->first);
}

static struct text time_into_run(const struct chart *chart, int column)
{
    return duration((uint64_t)(column_start_ns(chart, column) - (double)chart->from_ns));
}

static bool say_worst_period(json_t *verdict, const struct chart *chart)
{
    const struct slow_period *worst = chart->periods.items;
    bool *has = calloc(chart->blame->rank_count, sizeof *has);
    bool lasts = worst->end >= COLUMNS - NEAR_COLUMNS, is_from_start = worst->first <= NEAR_COLUMNS;
    char when[128], text[1280];

    if (!has)
        return false;
    for (const struct slow_period *other = worst; other < worst + chart->periods.count; other++)
        has[other->index] = abs(other->first - worst->first) <= NEAR_COLUMNS &&
                            abs(other->end - worst->end) <= NEAR_COLUMNS;
    struct subject subject = subject_of(chart->blame, has);
    if (lasts && is_from_start)
        snprintf(when, sizeof when, "all along");
    else if (lasts)
        snprintf(when, sizeof when, "from %.24s on", time_into_run(chart, worst->first).text);
    else
        snprintf(when, sizeof when, "from %.24s to %.24s", time_into_run(chart, worst->first).text,
                 time_into_run(chart, worst->end).text);
    snprintf(
        text, sizeof text,
        "over the whole run of %.24s, %s computed longer than the median rank %s, by %.0f%% of "
        "that time%s",
        time_into_run(chart, COLUMNS).text, subject.text, when, 100 * lead_share(worst),
        verdict_is(verdict, "starved") ? ", which may be time without a core" : "");
    json_decref(subject.ranks);
    free(has);
    return verdict_reword(verdict, "", text_at(verdict, "text"), "", text);
}

static json_t *table_of_ranks(const struct chart *chart, bool has_columns)
{
    json_t *table = json_array();

    for (size_t i = 0; i < chart->blame->rank_count; i++) {
        const struct rank_identity *rank = &chart->blame->identities[i];
        json_int_t compute_ns =
            llround(computed_ns(rank->history, (double)chart->from_ns, (double)chart->to_ns));
        json_t *row = json_pack("{si sI sI}", "rank", rank->rank, "compute_ns", compute_ns,
                                "mpi_ns", MAX(chart->to_ns - chart->from_ns - compute_ns, 0));
        json_t *columns = has_columns ? json_array() : NULL;

        for (int column = 0; has_columns && column < COLUMNS; column++)
            columns = with_item(columns, json_integer(lroundf(1000 * chart->computing[i][column])));
        table = with_item(table, has_columns ? with_field(row, "computing", columns) : row);
    }
    return table;
}

static json_t *table_of_periods(const struct chart *chart)
{
    json_t *table = json_array();

    for (size_t i = 0; i < MIN(chart->periods.count, PERIODS_LISTED); i++) {
        const struct slow_period *period = &chart->periods.items[i];

        table = with_item(table, json_pack("{si sI sI sf}", "rank",
                                           chart->blame->identities[period->index].rank, "from_ns",
                                           (json_int_t)column_start_ns(chart, period->first),
                                           "to_ns", (json_int_t)column_start_ns(chart, period->end),
                                           "lead", lead_share(period)));
    }
    return table;
}

json_t *with_whole_run(json_t *report, const struct blame *blame, bool has_columns)
{
    struct chart chart = {blame, INT64_MIN, .to_ns = INT64_MIN};
    json_t *whole_run = NULL;

    for (size_t i = 0; i < blame->rank_count; i++) {
        const struct call_history *history = blame->identities[i].history;

        if (!history || !history->column)
            return with_field(report, "whole_run", json_null());
        chart.from_ns = MAX(chart.from_ns, history->start);
        chart.to_ns = MAX(chart.to_ns, history->end);
    }
    if (report && fill_columns(&chart) && find_periods(&chart) &&
        (!chart.periods.count || say_worst_period(json_object_get(report, "verdict"), &chart)))
        whole_run = json_pack(
            "{sI sI sI so so}", "from_ns", (json_int_t)chart.from_ns, "to_ns",
            (json_int_t)chart.to_ns, "elapsed_ns", (json_int_t)(chart.to_ns - chart.from_ns),
            "ranks", table_of_ranks(&chart, has_columns), "slow_periods", table_of_periods(&chart));
    free(chart.computing);
    ARRAY_FREE(chart.periods);
    return with_field(report, "whole_run", whole_run);
}
