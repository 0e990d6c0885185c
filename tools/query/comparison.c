#include "query/comparison.h"

#include "base/hash.h"
#include "base/notice.h"
#include "base/wording.h"

#include <stdio.h>
#include <string.h>

enum {
    NAMED_BREACH_LIMIT = 20
};

/* The last ones are in the order of STATISTICS_COLUMNS. */
static const char *const measures[2 + STATISTICS_COUNT] = {"total",  "self", "mean", "min", "max",
                                                           "stddev", "p50",  "p90",  "p99"};

struct side {
    struct distribution durations;
    int64_t self_ns, measured_ns;
};

struct compared_row {
    struct group_row row;
    struct side sides[2];
    size_t number;
};

const char *comparison_set_measure(struct comparison *comparison, const char *name)
{
    for (comparison->measure = 0; comparison->measure < COUNT_OF(measures); comparison->measure++)
        if (strcmp(name, measures[comparison->measure]) == 0)
            return NULL;
    return "use total, self, mean, min, max, stddev, p50, p90 or p99";
}

/* Two profiles seldom hold the same steps, so all of PyTorch's steps count as one zone. */
static void count_zone(struct answer *answer, const struct item *item)
{
    const struct walk_site *site = item->site;
    uint64_t subject = site->series == site->name ? site->hash : hash_add_text(1, site->category);
    struct compared_row *zone = answer_row(answer, item, subject, NULL);

    if (!zone)
        return;
    struct side *side = &zone->sides[((struct comparison *)answer)->side];

    zone->row.name = site->series;
    if (answer_check(answer, distribution_add(&side->durations, item->duration_ns)))
        add_to(&side->self_ns, item->self_ns);
}

static int64_t change_of(const struct compared_row *zone)
{
    return zone->sides[1].measured_ns - zone->sides[0].measured_ns;
}

/* The last one that names the zone, or else the last that is for all; or NULL. */
static const struct increase_limit *limit_of(struct comparison *comparison, const char *name)
{
    const struct increase_limit *found = NULL;

    for (size_t i = 0; i < comparison->limits.count; i++) {
        struct increase_limit *limit = &comparison->limits.items[i];

        if (limit->pattern ? pattern_matches(limit->pattern, name) : !found || !found->pattern) {
            limit->has_matched = true;
            found = limit;
        }
    }
    return found;
}

static void name_breach(const struct comparison *comparison, const struct compared_row *zone,
                        double percent, double limit)
{
    char rank[32] = "", rise[48] = "";

    if (comparison->answer.groups.grouping & BY_RANK)
        snprintf(rank, sizeof rank, " on rank %d", zone->row.rank->process->rank);
    if (zone->sides[0].measured_ns)
        snprintf(rise, sizeof rise, " by %.1f%%,", percent);
    notice("the %s time of '%.200s'%s rose%s from %s to %s; the limit is %g%%",
           measures[comparison->measure], zone->row.name, rank, rise,
           duration((uint64_t)zone->sides[0].measured_ns).text,
           duration((uint64_t)zone->sides[1].measured_ns).text, limit);
}

static void write_zone(struct answer *answer, const struct group_row *row)
{
    struct comparison *comparison = (struct comparison *)answer;
    const struct compared_row *zone = (const struct compared_row *)row;
    const struct side *a = &zone->sides[0], *b = &zone->sides[1];
    const struct increase_limit *limit = limit_of(comparison, row->name);
    int64_t change_ns = change_of(zone);
    double percent = 100 * (double)change_ns / (double)MAX(a->measured_ns, 1);
    bool is_over =
        limit && change_ns > comparison->noise_ns && (!a->measured_ns || percent > limit->percent);

    if (is_over && ++comparison->breaches <= NAMED_BREACH_LIMIT)
        name_breach(comparison, zone, percent, limit->percent);
    answer_write(answer, row,
                 CELLS(text_cell(row->name), text_cell(row->category),
                       INTEGER_CELL(a->durations.count), INTEGER_CELL(b->durations.count),
                       DURATION_CELL(a->measured_ns), DURATION_CELL(b->measured_ns),
                       DURATION_CELL(change_ns), cell_if(a->measured_ns, real_cell(percent)),
                       text_cell(!a->durations.count   ? "b"
                                 : !b->durations.count ? "a"
                                                       : NULL),
                       cell_if(limit, BOOL_CELL(is_over))));
}

bool comparison_start(struct comparison *comparison, unsigned grouping,
                      struct table_options options)
{
    static const struct topic topic = {
        .name = "diff",
        .columns =
            "name category a_count b_count a_ns b_ns change_ns change_percent only_in over_limit",
        .roles = ROLE_ZONE | ROLE_GPU_ZONE,
        .visit = count_zone,
        .row_size = sizeof(struct compared_row),
        .write_row = write_zone};

    return answer_start(&comparison->answer, &topic, grouping, options);
}

static bool measure_side(struct side *side, size_t measure)
{
    struct cell cells[COUNT_OF(measures)] = {DURATION_CELL(side->durations.total_ns),
                                             DURATION_CELL(side->self_ns)};
    bool measured = measure < 2 || distribution_describe(&side->durations, cells + 2);

    side->measured_ns = cells[measure].integer;
    return measured;
}

static int compare_changes(const void *left, const void *right)
{
    const struct compared_row *a = *(struct compared_row *const *)left;
    const struct compared_row *b = *(struct compared_row *const *)right;

    return COMPARE(llabs(change_of(b)), llabs(change_of(a))) ?: COMPARE(a->number, b->number);
}

/* A limit on a zone that has been renamed would pass for ever. */
static bool have_all_matched(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->limits.count; i++) {
        const struct increase_limit *limit = &comparison->limits.items[i];

        if (!limit->has_matched) {
            notice("--max-increase: neither side has a zone that matches '%.200s'",
                   limit->pattern ? limit->pattern : "*");
            return false;
        }
    }
    return true;
}

bool comparison_finish(struct comparison *comparison)
{
    struct answer *answer = &comparison->answer;
    struct groups *groups = &answer->groups;

    groups_sort(groups);
    for (size_t i = 0; i < groups->rows.count; i++) {
        struct compared_row *zone = (struct compared_row *)groups->rows.items[i];

        zone->number = i;
        answer_check(answer, measure_side(&zone->sides[0], comparison->measure) &&
                                 measure_side(&zone->sides[1], comparison->measure));
        limit_of(comparison, zone->row.name);
    }
    if (groups->rows.count)
        qsort(groups->rows.items, groups->rows.count, sizeof *groups->rows.items, compare_changes);
    if (!have_all_matched(comparison) || !answer_finish(answer))
        return false;
    if (comparison->breaches > NAMED_BREACH_LIMIT)
        notice("in all, %s broke a limit", counted(comparison->breaches, "zone").text);
    return true;
}

bool comparison_read(struct comparison *comparison, int side, const struct run *run,
                     const struct filter *filter)
{
    comparison->side = side;
    for (int32_t rank = 0; rank < run->world_size; rank++)
        comparison->missing_ranks[side] +=
            selection_has_rank(&filter->selection, rank) && run_index_of(run, rank) < 0;
    bool was_read = answer_read(&comparison->answer, run, filter);
    comparison->losses[side] = comparison->answer.losses;
    return was_read;
}

/* Zones that were not recorded would pass for time saved. */
bool comparison_keeps_limits(const struct comparison *comparison)
{
    static const enum loss_kind of_zones[] = {LOSS_DROPPED_EVENTS, LOSS_STOPPED_RANKS,
                                              LOSS_UNNAMED_EVENTS, LOSS_DAMAGED_BLOCKS,
                                              LOSS_UNRECORDED_CHILDREN};

    for (int side = 0; comparison->limits.count && side < 2; side++) {
        bool lacks_zones = comparison->missing_ranks[side] > comparison->missing_ranks[!side];

        for (size_t i = 0; i < COUNT_OF(of_zones); i++)
            lacks_zones |= comparison->losses[side].counts[of_zones[i]] > 0;
        if (lacks_zones) {
            notice("--max-increase cannot be checked, since side %c lacks a part of its run",
                   'A' + side);
            return false;
        }
    }
    return !comparison->breaches;
}

void comparison_free(struct comparison *comparison)
{
    const struct groups *groups = &comparison->answer.groups;

    for (size_t i = 0; i < groups->rows.count; i++)
        for (int side = 0; side < 2; side++)
            distribution_free(
                &((struct compared_row *)groups->rows.items[i])->sides[side].durations);
    for (size_t i = 0; i < comparison->limits.count; i++)
        free(comparison->limits.items[i].pattern);
    ARRAY_FREE(comparison->limits);
    answer_free(&comparison->answer);
}
