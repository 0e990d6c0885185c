#include "query/comparison.h"

#include "base/hash.h"
#include "base/notice.h"
#include "base/wording.h"
#include "query/launches.h"
#include "query/sentence.h"
#include "query/steady_name.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

#define COMPARED_COLUMNS \
    "name category a_count b_count a_ns b_ns change_ns change_percent only_in over_limit"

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
    const char *types; /* of an operator's inputs */
    size_t number;
    const struct increase_limit *limit; /* or NULL */
    bool is_over;
};

const char *comparison_set_measure(struct comparison *comparison, const char *name)
{
    for (comparison->measure = 0; comparison->measure < COUNT_OF(measures); comparison->measure++)
        if (strcmp(name, measures[comparison->measure]) == 0)
            return NULL;
    return "use total, self, mean, min, max, stddev, p50, p90 or p99";
}

const char *comparison_measure(const struct comparison *comparison)
{
    return measures[comparison->measure];
}

static struct compared_row *add_time(struct answer *answer, const struct item *item,
                                     uint64_t subject, const char *shapes, int64_t duration_ns,
                                     int64_t self_ns)
{
    struct comparison *comparison = (struct comparison *)answer;
    struct compared_row *zone = answer_row(answer, item, subject, shapes);

    if (!zone)
        return NULL;
    struct side *side = &zone->sides[comparison->side];

    comparison->has_zones[comparison->side] = true;
    if (answer_check(answer, distribution_add(&side->durations, duration_ns)))
        add_to(&side->self_ns, self_ns);
    return zone;
}

static const char *keep_steady(struct answer *answer, const char *name)
{
    if (!answer_check(answer, ARRAY_RESERVE(answer->json, strlen(name) + 1)))
        return "";
    make_name_steady(memcpy(answer->json.items, name, strlen(name) + 1));
    return answer_keep(answer, answer->json.items);
}

struct compared_site {
    const char *name; /* NULL until it is needed */
    uint64_t subject;
};

typedef ARRAY(struct compared_site) compared_sites;

/* Two profiles seldom hold the same steps, so all of PyTorch's steps count as one zone. */
static void count_zone(struct answer *answer, const struct item *item)
{
    const struct walk_site *site = item->site;
    compared_sites *sites = answer->state;

    if (!answer_check(answer, ARRAY_EXTEND(*sites, answer->walk.sites.count)))
        return;
    struct compared_site *known = &sites->items[site - answer->walk.sites.items];

    if (!known->name) {
        known->name = site->frame_in_name >= 0 ? site->series : keep_steady(answer, site->name);
        known->subject = hash_add_text(hash_add_text(0, known->name), site->category);
    }
    if (!item->is_selected && (!answer->walk.filter->names.count ||
                               !walk_selects_as(&answer->walk, item, known->name, site->category)))
        return;
    struct compared_row *zone =
        add_time(answer, item, known->subject, NULL, item->duration_ns, item->self_ns);

    if (zone)
        zone->row.name = known->name;
}

static void forget_sites(struct answer *answer)
{
    ARRAY_FREE(*(compared_sites *)answer->state);
}

static void count_operator(struct answer *answer, const struct operator_call *call)
{
    struct compared_row *zone =
        add_time(answer, call->item, call->subject, call->shapes, call->gpu_ns, call->gpu_ns);

    if (zone) {
        zone->row.name = call->name;
        zone->row.category = call->category;
        zone->types = call->types;
    }
}

static void count_operators(struct answer *answer)
{
    launches_visit_operators(answer, count_operator);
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

        if (limit->pattern && !pattern_matches(limit->pattern, name))
            continue;
        limit->has_matched = true;
        if (limit->pattern || !found || !found->pattern)
            found = limit;
    }
    return found;
}

/* A limit for all zones lets some be removed, but not those that were asked for by name. */
static bool is_lost(const struct comparison *comparison, const struct compared_row *zone,
                    const struct increase_limit *limit)
{
    const pattern_list *names = &comparison->runs[0].filter.names;
    bool is_spelled_out = limit->pattern && strcmp(limit->pattern, zone->row.name) == 0;

    for (size_t i = 0; i < names->count; i++)
        is_spelled_out |= strcmp(names->items[i], zone->row.name) == 0;
    return !zone->sides[1].durations.count && (limit->pattern || names->count) &&
           (is_spelled_out || zone->sides[0].durations.total_ns > comparison->noise_ns);
}

static double percent_of(const struct compared_row *zone)
{
    return 100 * (double)change_of(zone) / (double)MAX(zone->sides[0].measured_ns, 1);
}

static bool breaks_limit(const struct comparison *comparison, const struct compared_row *zone)
{
    return zone->limit &&
           (is_lost(comparison, zone, zone->limit) ||
            (change_of(zone) > comparison->noise_ns &&
             (!zone->sides[0].measured_ns || percent_of(zone) > zone->limit->percent)));
}

static json_t *describe_breach(const struct comparison *comparison, const struct compared_row *zone)
{
    const struct group_row *row = &zone->row;
    char place[320] = "", rise[48] = "", *at = place;

    if (*row->part)
        at += sprintf(at, " with the shapes %.200s", row->part);
    if (comparison->answer.groups.grouping & BY_RANK)
        at += sprintf(at, " on rank %d", row->rank->process->rank);
    if (row->frame >= 0)
        sprintf(at, " in frame %lld", (long long)row->frame);
    if (zone->sides[0].measured_ns)
        snprintf(rise, sizeof rise, " by %.1f%%,", percent_of(zone));
    if (!zone->sides[1].durations.count)
        return sentence_of("side B lacks '%.200s'%s, so its limit cannot be checked", row->name,
                           place);
    return sentence_of("the %s time of '%.200s'%s rose%s from %s to %s; the limit is %g%%",
                       measures[comparison->measure], row->name, place, rise,
                       duration((uint64_t)zone->sides[0].measured_ns).text,
                       duration((uint64_t)zone->sides[1].measured_ns).text, zone->limit->percent);
}

json_t *with_zone_breaches(json_t *list, const struct comparison *comparison)
{
    const struct groups *groups = &comparison->answer.groups;

    for (size_t i = 0, named = 0; i < groups->rows.count && named < NAMED_BREACH_LIMIT; i++) {
        const struct compared_row *zone = (const struct compared_row *)groups->rows.items[i];

        if (zone->is_over) {
            list = with_item(list, describe_breach(comparison, zone));
            named++;
        }
    }
    if (comparison->breaches <= NAMED_BREACH_LIMIT)
        return list;
    return with_item(
        list, sentence_of("in all, %s broke a limit", counted(comparison->breaches, "zone").text));
}

/* Fills in a cell for each column of the table. */
static void fill_cells(struct cell *cells, const struct answer *answer, const struct group_row *row)
{
    const struct compared_row *zone = (const struct compared_row *)row;
    const struct side *a = &zone->sides[0], *b = &zone->sides[1];
    const struct cell own[] = {text_cell(row->name),
                               text_cell(row->category),
                               INTEGER_CELL(a->durations.count),
                               INTEGER_CELL(b->durations.count),
                               DURATION_CELL(a->measured_ns),
                               DURATION_CELL(b->measured_ns),
                               DURATION_CELL(change_of(zone)),
                               cell_if(a->measured_ns, real_cell(percent_of(zone))),
                               text_cell(!a->durations.count   ? "b"
                                         : !b->durations.count ? "a"
                                                               : NULL),
                               cell_if(zone->limit, BOOL_CELL(zone->is_over)),
                               text_cell(row->part),
                               text_cell(zone->types)};

    memcpy(place_cells(cells, answer->groups.grouping, row), own, sizeof own);
}

static void write_zone(struct answer *answer, const struct group_row *row)
{
    struct cell cells[COLUMN_LIMIT];

    fill_cells(cells, answer, row);
    table_add(&answer->table, cells);
}

static json_t *value_of(const struct cell *cell)
{
    return cell->type == CELL_NULL   ? json_null()
           : cell->type == CELL_BOOL ? json_boolean(cell->integer)
           : cell->type == CELL_REAL ? json_real(cell->real)
           : cell_has_text(cell)     ? any_string(cell->text)
                                     : json_integer(cell->integer);
}

json_t *comparison_rows(const struct comparison *comparison, size_t limit)
{
    const struct answer *answer = &comparison->answer;
    json_t *rows = json_array();

    for (size_t i = 0; i < MIN(answer->groups.rows.count, limit); i++) {
        struct cell cells[COLUMN_LIMIT];
        json_t *row = json_object();

        fill_cells(cells, answer, answer->groups.rows.items[i]);
        for (size_t column = 0; column < answer->table.column_count; column++)
            row = with_field(row, answer->table.columns[column].name, value_of(&cells[column]));
        rows = with_item(rows, row);
    }
    return rows;
}

bool comparison_start(struct comparison *comparison, unsigned grouping,
                      struct table_options options)
{
    static const struct topic zones = {.name = "diff",
                                       .columns = COMPARED_COLUMNS,
                                       .roles = ROLE_ZONE | ROLE_GPU_ZONE,
                                       .sees_unselected = true,
                                       .visit = count_zone,
                                       .row_size = sizeof(struct compared_row),
                                       .write_row = write_zone,
                                       .state_size = sizeof(compared_sites),
                                       .end_rank = forget_sites};
    static const struct topic operators = {.name = "diff",
                                           .columns = COMPARED_COLUMNS " shapes types",
                                           GATHERS_LAUNCHES,
                                           .has_shapes = true,
                                           .visit = launches_take,
                                           .row_size = sizeof(struct compared_row),
                                           .write_row = write_zone,
                                           .end_rank = count_operators};

    for (size_t i = 0; i < comparison->limits.count; i++)
        if (comparison->limits.items[i].pattern && !comparison->is_of_operators)
            make_name_steady(comparison->limits.items[i].pattern);
    return answer_start(&comparison->answer, comparison->is_of_operators ? &operators : &zones,
                        grouping, options);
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

bool comparison_settle(struct comparison *comparison)
{
    struct answer *answer = &comparison->answer;
    struct groups *groups = &answer->groups;

    groups_sort(groups);
    for (size_t i = 0; i < groups->rows.count; i++) {
        struct compared_row *zone = (struct compared_row *)groups->rows.items[i];

        zone->number = i;
        answer_check(answer, measure_side(&zone->sides[0], comparison->measure) &&
                                 measure_side(&zone->sides[1], comparison->measure));
        zone->limit = limit_of(comparison, zone->row.name);
        zone->is_over = breaks_limit(comparison, zone);
        comparison->breaches += zone->is_over;
    }
    if (groups->rows.count)
        qsort(groups->rows.items, groups->rows.count, sizeof *groups->rows.items, compare_changes);
    if (answer->out_of_memory)
        notice(OUT_OF_MEMORY);
    return !answer->out_of_memory && have_all_matched(comparison);
}

bool comparison_print(struct comparison *comparison)
{
    return answer_finish(&comparison->answer);
}

bool comparison_read(struct comparison *comparison, int side, struct compared_run run)
{
    comparison->side = side;
    comparison->runs[side] = run;
    bool was_read = answer_read(&comparison->answer, run.run, &comparison->runs[side].filter);

    comparison->losses[side] = comparison->answer.losses;
    return was_read;
}

static size_t count_missing_ranks(const struct compared_run *side)
{
    size_t count = 0;

    for (int32_t rank = 0; rank < side->run->world_size; rank++)
        count +=
            selection_has_rank(&side->filter.selection, rank) && run_index_of(side->run, rank) < 0;
    return count;
}

/* A run that says that it is smaller than the other has not lost the ranks beyond its size. */
static bool has_lost_a_rank(const struct comparison *comparison, int side)
{
    const struct compared_run *own = &comparison->runs[side], *other = &comparison->runs[!side];

    if (comparison->has_own_ranks)
        return count_missing_ranks(own) > count_missing_ranks(other);
    for (size_t i = 0; i < other->run->ranks.count; i++) {
        const struct run_rank *rank = &other->run->ranks.items[i];
        int32_t number = rank->process->rank;

        if (filter_has_rank(&other->filter, rank) && run_index_of(own->run, number) < 0 &&
            (number < own->run->world_size || !own->states_world_size))
            return true;
    }
    /* A larger run may lack ranks that the other never had. */
    return own->run->world_size > other->run->world_size &&
           count_missing_ranks(own) > count_missing_ranks(other);
}

bool comparison_lacks_part(const struct comparison *comparison, int side)
{
    static const enum loss_kind of_zones[] = {LOSS_DROPPED_EVENTS, LOSS_STOPPED_RANKS,
                                              LOSS_UNNAMED_EVENTS, LOSS_DAMAGED_BLOCKS,
                                              LOSS_UNRECORDED_CHILDREN};
    bool lacks_part = has_lost_a_rank(comparison, side) ||
                      (side && comparison->has_zones[0] && !comparison->has_zones[1]);

    for (size_t i = 0; i < COUNT_OF(of_zones); i++)
        lacks_part |= comparison->losses[side].counts[of_zones[i]] > 0;
    return lacks_part;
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
