#include "input/spool_set.h"

#include "base/map.h"
#include "clock/clock.h"
#include "closing/plan.h"
#include "input/spool_nccl.h"
#include "input/spool_sync.h"
#include "trace/symbols/symbols.h"

#include <string.h>

/* Rings on a network are copied every second; after this long without a copy, the rank is dead. */
#define SILENCE_LIMIT_NS INT64_C(15000000000)

static struct process *process_at(const struct inputs *set, size_t index)
{
    return &set->ranks.items[index].reader->process;
}

struct moment moment_now(void)
{
    struct moment now = {.wall_ns = clock_wall_ns()};

    for (int monotonic = 0; monotonic <= 1; monotonic++) {
        clock_start(monotonic);
        now.clocks[monotonic].id = clock_identity() >> 1;
        now.clocks[monotonic].ticks = clock_ticks_in_order();
    }
    return now;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct process *a = &((const struct input_rank *)left)->reader->process;
    const struct process *b = &((const struct input_rank *)right)->reader->process;
    int64_t a_start = a->calibration.wall_ns - (a->calibration.last_ns - a->calibration.first_ns);
    int64_t b_start = b->calibration.wall_ns - (b->calibration.last_ns - b->calibration.first_ns);

    if (a->rank != b->rank)
        return (uint32_t)a->rank < (uint32_t)b->rank ? -1 : 1;
    if (!a->comms.count != !b->comms.count)
        return a->comms.count ? -1 : 1;
    return (a_start > b_start) - (a_start < b_start);
}

static void sort_by_rank(struct inputs *set)
{
    qsort(set->ranks.items, set->ranks.count, sizeof *set->ranks.items, compare_ranks);
}

/* Only processes that ran MPI are sure of their ranks and have agreed on the run's name. */
static bool are_of_one_run(const struct inputs *set)
{
    const struct input_rank *previous = NULL;

    for (size_t i = 0; i < set->ranks.count; i++) {
        const struct process *process = process_at(set, i);
        if (!process->markers.count)
            continue;
        if (previous && (process->rank == previous->reader->process.rank ||
                         strcmp(process->run, previous->reader->process.run) != 0)) {
            notice("%s and %s are from different runs; name the spools of one", previous->path,
                   set->ranks.items[i].path);
            return false;
        }
        previous = &set->ranks.items[i];
    }
    return true;
}

/* Workers that a script starts have no rank, and one launch may run several programs in turn. */
static bool number_the_rest(struct inputs *set)
{
    int32_t taken = UNKNOWN;

    for (size_t i = 0; i < set->ranks.count; i++)
        set->world_size =
            MAX(set->world_size, MAX(process_at(set, i)->world_size, process_at(set, i)->rank + 1));
    set->layout_ranks = set->world_size;
    for (size_t i = 0; i < set->ranks.count; i++) {
        struct process *process = process_at(set, i);
        if (process->rank != UNKNOWN && process->rank != taken) {
            taken = process->rank;
            continue;
        }
        if (process->rank != UNKNOWN && !set->is_quiet)
            notice("%s is a further process of rank %d; it is shown as rank %d",
                   set->ranks.items[i].path, process->rank, set->world_size);
        process->rank = set->world_size++;
    }
    sort_by_rank(set);
    if (set->world_size > RANK_LIMIT)
        notice("there are more ranks than the limit of %d", RANK_LIMIT);
    return set->world_size <= RANK_LIMIT;
}

static uint64_t ticks_at(const struct process *process, const struct moment *now, int64_t wall_ns)
{
    const struct calibration *anchor = &process->newest_calibration;

    for (size_t i = 0; i < COUNT_OF(now->clocks) && wall_ns == now->wall_ns; i++)
        if (now->clocks[i].id == process->clock_id)
            return now->clocks[i].ticks;
    double ticks = ((double)wall_ns - (double)anchor->wall_ns) / calibration_ns_per_tick(anchor);
    return anchor->last_ticks + (uint64_t)MAX(MIN(ticks, 0x1p62), 0);
}

/* Running ranks are opened one after another. Cutting all at one moment keeps a receive from
 * showing without its send. */
static void cut_running_ranks(struct inputs *set, const struct moment *now)
{
    int64_t wall_ns = now->wall_ns;

    for (size_t i = 0; i < set->ranks.count; i++) {
        struct process *process = process_at(set, i);
        if (!process->finished && process->copied_wall_ns > now->wall_ns - SILENCE_LIMIT_NS) {
            process->is_alive = true;
            wall_ns = MIN(wall_ns, process->copied_wall_ns);
        }
    }
    for (size_t i = 0; i < set->ranks.count; i++) {
        struct process *process = process_at(set, i);
        if (process->is_alive && !process->finished && process->last_ticks)
            process->until_ticks = process->last_ticks =
                MAX(ticks_at(process, now, wall_ns), process->first_ticks + 1);
    }
}

static bool knows_clock_better(const struct process *a, const struct process *b)
{
    if (a->markers.count != b->markers.count)
        return a->markers.count > b->markers.count;
    if (a->calibration.shared != b->calibration.shared)
        return a->calibration.shared;
    return a->calibration.last_ns - a->calibration.first_ns >
           b->calibration.last_ns - b->calibration.first_ns;
}

/* Ranks that read one clock must get one correction, though they may have died at different
 * times or never have synchronised. All take over what the best informed one knows. */
static bool share_clocks(struct inputs *set)
{
    struct map best_by_clock = {0};
    bool shared = true;

    for (size_t i = 0; shared && i < set->ranks.count; i++) {
        struct process *process = process_at(set, i);
        uint64_t *best = map_insert(&best_by_clock, process->clock_id);
        if (!(shared = best))
            break;
        process->clock_owner = *best ? process_at(set, *best - 1)->clock_owner : process->rank;
        if (!*best || knows_clock_better(process, process_at(set, *best - 1)))
            *best = i + 1;
    }
    for (size_t i = 0; shared && i < set->ranks.count; i++) {
        struct process *process = process_at(set, i);
        const struct process *best =
            process_at(set, *map_find(&best_by_clock, process->clock_id) - 1);
        if (best == process)
            continue;
        process->calibration = best->calibration;
        process->markers.count = 0;
        for (size_t marker = 0; shared && marker < best->markers.count; marker++)
            shared = ARRAY_PUSH(process->markers, best->markers.items[marker]);
    }
    map_free(&best_by_clock);
    if (!shared)
        notice(OUT_OF_MEMORY);
    return shared;
}

static bool arrange_leaders(struct inputs *set, const struct moment *now)
{
    if (!are_of_one_run(set) || !number_the_rest(set))
        return false;
    set->reference_rank = process_at(set, 0)->rank;
    for (size_t i = set->ranks.count; i--;)
        if (process_at(set, i)->markers.count)
            set->reference_rank = process_at(set, i)->rank;
    cut_running_ranks(set, now);
    return share_clocks(set);
}

static bool make_plan(const struct inputs *set, const child_list *children)
{
    reader_list spools = {0};
    bool is_made = true;

    for (size_t i = 0; is_made && i < set->ranks.count; i++)
        is_made = ARRAY_PUSH(spools, set->ranks.items[i].reader);
    for (size_t i = 0; is_made && i < children->count; i++)
        is_made = ARRAY_PUSH(spools, children->items[i].input.reader);
    set->plan->wants_verdict &= set->world_size > 1;
    is_made = is_made &&
              closing_plan_make(set->plan, &(struct team)TEAM_OF_ONE(set->world_size), &spools);
    ARRAY_FREE(spools);
    return is_made || out_of_memory();
}

bool spool_set_place(struct inputs *set, child_list *children, const struct moment *now)
{
    sort_by_rank(set);
    if (!take_out_children(set, children) ||
        (!set->run_pipeline && !count_unrecorded_children(set)))
        return out_of_memory();
    if (set->leaves_out_children)
        let_nccl_children_stand_in(set, children);
    return arrange_leaders(set, now) &&
           (set->leaves_out_children || align_spools_by_sync_points(set, children) ||
            out_of_memory());
}

bool spool_set_arrange(struct inputs *set, const struct moment *now)
{
    child_list children = {0};
    bool arranged =
        (number_workers(set) || out_of_memory()) && spool_set_place(set, &children, now) &&
        (!set->plan || make_plan(set, &children)) &&
        (set->leaves_out_children
             ? assemble_ranks_with_nccl(set)
             : assemble_ranks(set, &children, (struct assembly_options){.sources = ALL_SOURCES}));

    symbols_close_files();
    close_children(&children);
    return arranged;
}
