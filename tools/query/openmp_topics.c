/* The topic about OpenMP's parallel regions. */
#include "base/hash.h"
#include "query/openmp_times.h"
#include "query/topics.h"

struct openmp_row {
    struct group_row row;
    int64_t count, threads, total_ns;
    struct thread_times times;
};

static bool count_region(void *context, const struct region_run *run)
{
    struct answer *answer = context;
    const struct walk *walk = &answer->walk;
    const struct walk_site *site = &walk->sites.items[MIN(run->site, walk->sites.count - 1)];
    bool is_by_thread = answer->groups.grouping & BY_THREAD;
    struct openmp_row *row = NULL;

    if (!site->is_selected &&
        !(site->source && selection_has_category(&walk->filter->selection, site->category) &&
          any_pattern_matches(&walk->filter->names, site->source->function)))
        return true;
    for (size_t i = 0; i < run->member_count; i++) {
        struct item item = {.site = site,
                            .thread = &walk->threads.items[run->members[i].thread],
                            .start_ns = run->start_ns};

        if (!item.thread->is_selected)
            continue;
        if (!row || is_by_thread) {
            if (!(row = answer_row(answer, &item, site->source_hash, NULL)))
                return false;
            row->count++;
            row->threads = MAX(row->threads, (int64_t)run->member_count);
            add_to(&row->total_ns, run->duration_ns);
        }
        thread_times_add(&row->times, &run->members[i].times);
    }
    return true;
}

static void count_outside(struct answer *answer, const char *name, int64_t threads, int64_t work_ns,
                          int64_t idle_ns)
{
    const struct filter *filter = answer->walk.filter;
    bool is_wanted = (work_ns || idle_ns) && !(answer->groups.grouping & (BY_THREAD | BY_FRAME)) &&
                     !filter->threads.count && any_pattern_matches(&filter->names, name) &&
                     selection_has_category(&filter->selection, "openmp");
    struct openmp_row *row =
        is_wanted ? answer_row(answer, NULL, hash_add_text(0, name), NULL) : NULL;

    if (!row)
        return;
    row->row.name = name;
    row->threads = MAX(row->threads, threads);
    add_to(&row->total_ns, work_ns);
    thread_times_add(&row->times, &(struct thread_times){.work_ns = work_ns, .wait_ns = idle_ns});
}

/* The walk shows a slice only at its end, which is too late to tell what threads do at one time. */
static void stop_walk(struct answer *answer, const struct item *item)
{
    (void)item;
    answer->walk.is_stopped = true;
}

static void read_rank(struct answer *answer)
{
    const struct walk *walk = &answer->walk;
    struct openmp_reading reading = {
        .period = {walk->from_ns, walk->to_ns}, .visit = count_region, .context = answer};
    struct rank_times times;

    if (!process_calls(walk->rank->process, LIBRARY_OPENMP) ||
        !answer_check(answer, openmp_times_read(&times, walk->rank->reader, &reading)))
        return;
    count_outside(answer, "(serial)", times.threads, times.serial_ns, times.serial_idle_ns);
    count_outside(answer, "(unused)", times.threads, 0, times.unused_ns);
}

static void write_region(struct answer *answer, const struct group_row *row)
{
    const struct openmp_row *sums = (const struct openmp_row *)row;
    const struct thread_times *times = &sums->times;
    const struct site *site = row->source;
    double all_ns = (double)times->work_ns + (double)times->wait_ns + (double)times->lock_wait_ns;

    answer_write(answer, row,
                 CELLS(text_cell(row->name), cell_if(sums->count, INTEGER_CELL(sums->count)),
                       INTEGER_CELL(sums->threads), DURATION_CELL(sums->total_ns),
                       DURATION_CELL(times->work_ns), DURATION_CELL(times->wait_ns),
                       DURATION_CELL(times->imbalance_ns), DURATION_CELL(times->lock_wait_ns),
                       DURATION_CELL(times->mpi_ns),
                       all_ns > 0 ? real_cell((double)times->work_ns / all_ns) : NULL_CELL,
                       text_cell(site ? site->function : NULL),
                       site && site->line ? INTEGER_CELL(site->line) : NULL_CELL,
                       text_cell(site ? site->file : NULL)));
}

const struct topic openmp_topics[] = {
    {"openmp", "each parallel region's work and waiting, and the serial time between them",
     "name count threads total_ns work_ns wait_ns imbalance_ns lock_wait_ns mpi_ns efficiency "
     "function line file",
     "-wait_ns", ROLE_ZONE, .sees_unselected = true,
     .when_absent = "no parallel regions are selected; 'rankweave run --openmp' records them",
     .visit = stop_walk, .row_size = sizeof(struct openmp_row), .write_row = write_region,
     .end_rank = read_rank},
    {0}};
