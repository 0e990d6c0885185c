#include "report/openmp_summary.h"

#include "base/hash.h"
#include "base/map.h"
#include "query/distribution.h"
#include "query/openmp_times.h"
#include "trace/json_text/json_values.h"
#include "trace/team/parallel.h"

#include <string.h>

enum {
    REGIONS_LISTED = 50
};

struct region_sums {
    const struct site *site;
    int64_t count, threads, total_ns;
    struct thread_times times;
    int64_t alone_ns, alone_taken_ns, unused_ns;
};

struct region_table {
    ARRAY(struct region_sums) rows;
    struct map indexes; /* from 1 */
};

struct rank_summary {
    const struct process *process;
    struct rank_times times;
    struct region_table regions; /* by site */
};

struct summary {
    const struct run *run;
    const struct blame *blame;
    struct rank_summary *ranks;
};

/* NULL when memory runs out. */
static struct region_sums *row_for(struct region_table *table, uint64_t key,
                                   const struct site *site)
{
    uint64_t *index = map_insert(&table->indexes, key);

    if (!index || (!*index && !ARRAY_PUSH(table->rows, (struct region_sums){.site = site})))
        return NULL;
    *index = *index ?: table->rows.count;
    return &table->rows.items[*index - 1];
}

static void table_of_regions_free(struct region_table *table)
{
    ARRAY_FREE(table->rows);
    map_free(&table->indexes);
}

static bool count_region(void *context, const struct region_run *run)
{
    struct rank_summary *rank = context;
    struct region_sums *row =
        row_for(&rank->regions, run->site, &rank->process->sites.items[run->site]);

    if (!row)
        return false;
    row->count++;
    row->threads = MAX(row->threads, (int64_t)run->member_count);
    add_to(&row->total_ns, run->duration_ns);
    add_to(&row->alone_ns, run->alone_ns);
    add_to(&row->alone_taken_ns, times_threads(run->alone_ns, (int64_t)run->member_count));
    for (size_t i = 0; i < run->member_count; i++)
        thread_times_add(&row->times, &run->members[i].times);
    return true;
}

static bool read_rank(void *context, size_t index, size_t worker)
{
    const struct summary *summary = context;
    const struct blame *blame = summary->blame;
    const struct run_rank *source = &summary->run->ranks.items[index];
    struct rank_summary *rank = &summary->ranks[index];
    struct openmp_reading reading = {{blame->start_ns, blame->start_ns + blame->elapsed_ns},
                                     &blame->left_out,
                                     count_region,
                                     rank};

    (void)worker;
    rank->process = source->process;
    rank->times = (struct rank_times){.threads = 1, .serial_ns = blame->ranks[index].compute_ns};
    return !process_calls(rank->process, LIBRARY_OPENMP) ||
           openmp_times_read(&rank->times, source->reader, &reading);
}

static bool add_regions(struct region_table *all, const struct rank_summary *rank)
{
    for (size_t i = 0; i < rank->regions.rows.count; i++) {
        const struct region_sums *part = &rank->regions.rows.items[i];
        const struct site *site = part->site;
        struct region_sums *row = row_for(
            all, hash_add_text(hash_add_text(hash_add(0, site->line), site->file), site->function),
            site);

        if (!row)
            return false;
        row->count += part->count;
        row->threads = MAX(row->threads, part->threads);
        add_to(&row->total_ns, part->total_ns);
        add_to(&row->unused_ns,
               MAX(times_threads(part->alone_ns, rank->times.threads) - part->alone_taken_ns, 0));
        thread_times_add(&row->times, &part->times);
    }
    return true;
}

static int64_t idle_ns_of(const struct thread_times *times, int64_t other_ns)
{
    add_to(&other_ns, times->wait_ns);
    add_to(&other_ns, times->lock_wait_ns);
    return other_ns;
}

static json_t *with_times(json_t *object, const struct thread_times *times, int64_t unused_ns,
                          int64_t idle_ns)
{
    double all_ns = (double)times->work_ns + (double)idle_ns;
    json_t *figures =
        json_pack("{sI sI sI sI sI sI so}", "work_ns", (json_int_t)times->work_ns, "idle_ns",
                  (json_int_t)idle_ns, "wait_ns", (json_int_t)times->wait_ns, "imbalance_ns",
                  (json_int_t)times->imbalance_ns, "lock_wait_ns", (json_int_t)times->lock_wait_ns,
                  "unused_ns", (json_int_t)unused_ns, "efficiency",
                  all_ns > 0 ? json_real((double)times->work_ns / all_ns) : json_null());

    return json_object_update_new(object, figures) == 0 ? object
                                                        : with_field(object, "work_ns", NULL);
}

static json_t *with_rank_times(json_t *object, const struct rank_times *times)
{
    struct thread_times all = times->in_regions;
    int64_t idle_ns = idle_ns_of(&all, times->unused_ns);

    add_to(&all.work_ns, times->serial_ns);
    add_to(&idle_ns, times->serial_idle_ns);
    object = with_field(object, "threads", json_integer(times->threads));
    object = with_field(object, "serial_ns", json_integer(times->serial_ns));
    object = with_field(object, "serial_idle_ns", json_integer(times->serial_idle_ns));
    return with_times(object, &all, times->unused_ns, idle_ns);
}

static int compare_regions(const void *left, const void *right)
{
    const struct region_sums *a = left, *b = right;

    return COMPARE(idle_ns_of(&b->times, b->unused_ns), idle_ns_of(&a->times, a->unused_ns))
               ?: strcmp(a->site->function, b->site->function) ?: COMPARE(a->site->line, b->site->line);
}

static json_t *text_or_null(const char *text)
{
    return *text ? any_string(text) : json_null();
}

static json_t *worst_regions(struct region_table *regions)
{
    json_t *table = json_array();

    qsort(regions->rows.items, regions->rows.count, sizeof *regions->rows.items, compare_regions);
    for (size_t i = 0; i < MIN(regions->rows.count, REGIONS_LISTED); i++) {
        const struct region_sums *row = &regions->rows.items[i];
        json_t *region =
            json_pack("{so so so sI sI sI}", "function", text_or_null(row->site->function), "file",
                      text_or_null(row->site->file), "line",
                      row->site->line ? json_integer(row->site->line) : json_null(), "count",
                      (json_int_t)row->count, "threads", (json_int_t)row->threads, "total_ns",
                      (json_int_t)row->total_ns);

        table = with_item(table, with_times(region, &row->times, row->unused_ns,
                                            idle_ns_of(&row->times, row->unused_ns)));
    }
    return table;
}

static json_t *describe(const struct summary *summary, struct region_table *regions)
{
    struct rank_times all = {0};
    json_t *ranks = json_array();

    for (size_t i = 0; i < summary->run->ranks.count; i++) {
        const struct rank_summary *rank = &summary->ranks[i];

        all.threads = MAX(all.threads, rank->times.threads);
        add_to(&all.serial_ns, rank->times.serial_ns);
        add_to(&all.serial_idle_ns, rank->times.serial_idle_ns);
        add_to(&all.unused_ns, rank->times.unused_ns);
        thread_times_add(&all.in_regions, &rank->times.in_regions);
        ranks = with_item(
            ranks, with_rank_times(json_pack("{si}", "rank", rank->process->rank), &rank->times));
    }
    json_t *described = with_rank_times(json_object(), &all);
    return with_field(with_field(described, "regions", worst_regions(regions)), "ranks", ranks);
}

json_t *openmp_summary(const struct run *run, const struct blame *blame)
{
    bool has_regions = false;

    for (size_t i = 0; i < run->ranks.count; i++)
        has_regions |= process_calls(run->ranks.items[i].process, LIBRARY_OPENMP);
    if (!has_regions)
        return json_null();
    struct summary summary = {run, blame, calloc(run->ranks.count, sizeof *summary.ranks)};
    struct region_table regions = {0};
    bool has_memory = summary.ranks && for_each_in_parallel(run->ranks.count, read_rank, &summary);

    for (size_t i = 0; summary.ranks && i < run->ranks.count; i++) {
        has_memory = has_memory && add_regions(&regions, &summary.ranks[i]);
        table_of_regions_free(&summary.ranks[i].regions);
    }
    json_t *described = !has_memory          ? NULL
                        : regions.rows.count ? describe(&summary, &regions)
                                             : json_null();
    table_of_regions_free(&regions);
    free(summary.ranks);
    return described;
}
