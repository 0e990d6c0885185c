/* Topics about where the time in MPI's and PyTorch's calls goes: by call site, and by call path. */
#include "base/hash.h"
#include "query/call_ledger.h"
#include "query/summed_sites.h"
#include "query/topics.h"

#include <stdio.h>
#include <string.h>

#define NO_CALLS                                                                                  \
    "no calls of MPI or of PyTorch's process groups are selected; 'rankweave run' records them, " \
    "and 'rankweave query collectives' has those of a profiler's trace"
#define TIME_COLUMNS \
    "count total_ns run_share mpi_share wait_ns transfer_ns io_ns unmatched_ns bytes"
#define SPREAD_COLUMNS "ranks rank_min_ns rank_mean_ns rank_max_ns max_rank"

struct call_row {
    struct group_row row;
    struct call_sums sums;
    struct call_sums whole; /* also of overwritten calls, whose time is not divided into kinds */
    const struct call_row *all; /* the row of all calls of its place; NULL in that one */
    /* Of that one: the judged time of the place's ranks. */
    int64_t run_ns;
    const struct run_rank *last_rank;
};

static bool analyse(struct answer *answer, const struct run *run, const struct filter *filter,
                    bool wants_paths)
{
    if (!(answer->prepared = malloc(sizeof(struct call_ledger))))
        notice(OUT_OF_MEMORY);
    return answer->prepared && call_ledger_fill(answer->prepared, run, filter, wants_paths);
}

static bool analyse_sites(struct answer *answer, const struct run *run, const struct filter *filter)
{
    return analyse(answer, run, filter, false);
}

static const struct site_costs *costs_of(const struct answer *answer)
{
    return &((const struct call_ledger *)answer->prepared)->analysis.sites;
}

static bool analyse_paths(struct answer *answer, const struct run *run, const struct filter *filter)
{
    if (!analyse(answer, run, filter, true))
        return false;
    if (costs_of(answer)->all.count && !costs_of(answer)->has_stacks)
        notice("these paths have only the spans around each call, and its caller; 'rankweave run "
               "--stacks mpi' records whole stacks");
    return true;
}

static void free_ledger(void *ledger)
{
    call_ledger_free(ledger);
    free(ledger);
}

static int64_t selected_ns(const struct answer *answer, const struct item *item)
{
    const struct walk *walk = &answer->walk;
    const struct step_period *step =
        item && answer->groups.grouping & BY_FRAME ? walk_step_around(walk, item->start_ns) : NULL;
    struct period period = {walk->from_ns, walk->to_ns};

    if (step)
        period =
            (struct period){MAX(period.from_ns, step->start_ns), MIN(period.to_ns, step->end_ns)};
    return site_costs_judged_ns(costs_of(answer), period);
}

static struct call_row *row_of_all(struct answer *answer, const struct item *item)
{
    struct call_row *all = answer_row(answer, item, 0, NULL);

    if (all && all->last_rank != answer->walk.rank) {
        all->last_rank = answer->walk.rank;
        add_to(&all->run_ns, answer->summed.run_ns ?: selected_ns(answer, item));
    }
    return all;
}

/* As for sampled stacks, --name chooses the paths that have such a frame. */
static bool selects_path(const struct answer *answer, const struct item *item, const char *path)
{
    char frame[1024];

    if (item->is_selected || !answer->walk.filter->names.count)
        return item->is_selected;
    do {
        int length = (int)strcspn(path, ";");

        snprintf(frame, sizeof frame, "%.*s", length, path);
        if (walk_selects_as(&answer->walk, item, frame, item->site->category))
            return true;
        path += length;
    } while (*path++);
    return false;
}

/* --name chooses rows, and does not change what they are a share of. */
static void add_call(struct answer *answer, const struct item *item, const struct call_entry *call)
{
    int32_t rank = answer->walk.rank->process->rank;
    struct call_row *all = item->is_in_range ? row_of_all(answer, item) : NULL;
    const char *path = call->path;

    if (!all)
        return;
    bool is_in_sums = is_summed(answer, item);
    if (!is_in_sums)
        call_sums_add(&all->whole, rank, 0, UNKNOWN, &call->times);
    if (!(path ? selects_path(answer, item, path) : item->is_selected))
        return;
    const struct site *source = item->site->source;
    struct call_row *row =
        path ? answer_row(answer, item, hash_add_bytes(0, path, strlen(path)), path)
             : answer_row(answer, item, item->site->source_hash, source ? source->file : NULL);

    if (!row)
        return;
    row->all = all;
    int64_t count = item->event ? call_count_of(item->event) : 0;
    int64_t bytes = item->event ? call_bytes_of(item->event) : UNKNOWN;

    call_sums_add(&row->sums, rank, count, bytes, &call->times);
    if (!is_in_sums)
        call_sums_add(&row->whole, rank, count, bytes, &call->times);
}

static bool add_sums(struct answer *answer, const struct item *item, const struct site_sums *sums)
{
    int32_t rank = answer->walk.rank->process->rank;
    struct call_times times = {.unmatched_ns = sums->total};
    struct call_row *all = sums->calls ? row_of_all(answer, item) : NULL;
    struct call_row *row =
        all && item->is_selected
            ? answer_row(answer, item, item->site->source_hash, item->site->source->file)
            : NULL;

    if (all)
        call_sums_add(&all->whole, rank, 0, UNKNOWN, &times);
    if (!row)
        return all;
    row->all = all;
    call_sums_add(&row->whole, rank, sums->calls, sums->has_bytes ? sums->bytes : UNKNOWN, &times);
    return true;
}

static void count_call(struct answer *answer, const struct item *item)
{
    const struct call_entry *call = call_ledger_take(answer->prepared, &answer->walk, item);

    if (call)
        add_call(answer, item, call);
}

static void count_endings(struct answer *answer)
{
    static const struct walk_site site = {
        .name = END_OF_RUN_NAME, .category = "", .source_hash = 1};
    const struct walk *walk = &answer->walk;

    for (size_t i = 0; i < walk->threads.count; i++) {
        const struct call_entry *ending = call_ledger_ending(answer->prepared, walk, i);

        if (!ending)
            continue;
        struct item item = {
            .site = &site, .thread = &walk->threads.items[i], .start_ns = ending->begin_ns};

        item.is_in_range = walk_has_in_range(walk, &item);
        item.is_selected = walk_selects_as(walk, &item, site.name, site.category);
        add_call(answer, &item, ending);
    }
    /* A rank that made no call has had its share of the run all the same. */
    if (!(answer->groups.grouping & (BY_THREAD | BY_FRAME)))
        row_of_all(answer, NULL);
}

/* Most runs have none of it, and the text then leaves the column out. */
static struct cell rare_time_cell(const struct answer *answer, int64_t ns)
{
    return cell_if(ns || answer->table.options.format != TABLE_TEXT, DURATION_CELL(ns));
}

/* Fills in TIME_COLUMNS and SPREAD_COLUMNS, and returns their end. */
static struct cell *put_sums(const struct answer *answer, const struct call_row *row,
                             struct cell *cell)
{
    struct call_sums sums = row->whole;
    const struct call_times *kept = &row->sums.times;
    bool is_kept = row->sums.is_open;
    int64_t total_ns = call_times_total_ns(&sums.times);
    bool is_outside_steps = answer->groups.grouping & BY_FRAME && row->row.frame == UNKNOWN;
    bool has_spread =
        answer->table.options.format != TABLE_TEXT || !(answer->groups.grouping & BY_RANK);

    call_sums_close(&sums);
    *cell++ = INTEGER_CELL(sums.count);
    *cell++ = DURATION_CELL(total_ns);
    *cell++ = cell_if(!is_outside_steps, share_cell(total_ns, row->all->run_ns));
    *cell++ = share_cell(total_ns, call_times_total_ns(&row->all->whole.times));
    *cell++ = cell_if(is_kept, DURATION_CELL(kept->wait_ns));
    *cell++ = cell_if(is_kept, DURATION_CELL(kept->transfer_ns));
    *cell++ = cell_if(is_kept, rare_time_cell(answer, kept->io_ns));
    *cell++ = cell_if(is_kept, rare_time_cell(answer, kept->unmatched_ns));
    *cell++ = cell_if(sums.has_bytes, INTEGER_CELL(sums.bytes));
    *cell++ = cell_if(has_spread, INTEGER_CELL(sums.ranks));
    *cell++ = cell_if(has_spread, DURATION_CELL(sums.least_ns));
    *cell++ = cell_if(has_spread, DURATION_CELL(total_ns / MAX(sums.ranks, 1)));
    *cell++ = cell_if(has_spread, DURATION_CELL(sums.most_ns));
    *cell++ = cell_if(has_spread, INTEGER_CELL(sums.most_rank));
    return cell;
}

static void write_site(struct answer *answer, const struct group_row *row)
{
    const struct call_row *own = (const struct call_row *)row;
    const struct site *source = row->source ?: &(const struct site){0};
    struct cell cells[COLUMN_LIMIT] = {text_cell(row->name), text_cell(source->function),
                                       cell_if(source->line, INTEGER_CELL(source->line))};

    if (!own->all)
        return;
    struct cell *cell = put_sums(answer, own, cells + 3);

    *cell++ = text_cell(source->file);
    *cell++ = cell_if(answer->summed.sources.count, INTEGER_CELL(own->sums.count));
    answer_write(answer, row, cells, (size_t)(cell - cells));
}

static void write_path(struct answer *answer, const struct group_row *row)
{
    const struct call_row *own = (const struct call_row *)row;
    struct cell cells[COLUMN_LIMIT] = {text_cell(row->name)};

    if (!own->all)
        return;
    struct cell *cell = put_sums(answer, own, cells + 1);

    *cell++ = text_cell(row->part);
    answer_write(answer, row, cells, (size_t)(cell - cells));
}

static void write_folded_path(struct answer *answer, const struct group_row *row)
{
    const struct call_row *own = (const struct call_row *)row;
    int64_t total_ns = call_times_total_ns(&own->sums.times);

    if (own->all && total_ns)
        answer_write(answer, row, CELLS(text_cell(row->part), DURATION_CELL(total_ns)));
}

#define OF_CALLS                                                                      \
    ROLE_ZONE, .sees_unselected = true, .when_absent = NO_CALLS, .visit = count_call, \
               .row_size = sizeof(struct call_row), .end_rank = count_endings,        \
               .free_prepared = free_ledger

static const struct topic folded_paths = {"call-paths",      "",
                                          "stack total_ns",  "-total_ns",
                                          OF_CALLS,          .prepare = analyse_paths,
                                          .is_folded = true, .write_row = write_folded_path};

const struct topic site_topics[] = {
    {"sites", "the time of MPI calls by the place that made them, with its waiting and spread",
     "name function line " TIME_COLUMNS " " SPREAD_COLUMNS " file kept_count", "-total_ns",
     OF_CALLS, .add_sums = add_sums, .unsummed_columns = "waiting, transfer and I/O",
     .prepare = analyse_sites, .write_row = write_site},
    {"call-paths", "the same by call stack; --folded gives the input of flame graph tools",
     "name " TIME_COLUMNS " " SPREAD_COLUMNS " stack", "-total_ns", OF_CALLS,
     .prepare = analyse_paths, .write_row = write_path, .folded = &folded_paths},
    {0}};
