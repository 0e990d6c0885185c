#include "analysis/nccl_waits.h"

#include "analysis/nccl_lanes.h"
#include "base/notice.h"
#include "trace/model/nccl_functions.h"

enum {
    /* An operation's wait goes on through the segments of those that begin meanwhile. */
    OVERLAP_LIMIT = 64
};

struct resolving {
    struct timelines *timelines;
    nccl_arrivals *arrivals; /* by rank index */
    /* By key: a lane in the high half and a segment, which is never 0, in the low one. */
    struct map latest, roots;
    size_t untimed;
};

static int64_t start_of(const struct timelines *timelines, uint64_t place)
{
    return timelines->lanes.items[place >> 32]->starts.items[(uint32_t)place];
}

static bool note_arrival(struct resolving *resolving, uint64_t lane,
                         const struct nccl_arrival *arrival)
{
    const struct timelines *timelines = resolving->timelines;
    uint64_t own = lane << 32 | arrival->segment, *root;
    uint64_t *latest = map_insert(&resolving->latest, arrival->key);

    if (!latest)
        return false;
    if (!*latest || start_of(timelines, own) > start_of(timelines, *latest))
        *latest = own;
    if (!arrival->is_root || arrival->part != PART_OF_ONE_TO_ALL)
        return true;
    if ((root = map_insert(&resolving->roots, arrival->key)))
        *root = own;
    return root;
}

/* 0 when memory runs out. */
static uint32_t comm_number(struct timelines *timelines, const struct lane *lane, uint32_t index)
{
    const struct process *process = timelines->run->ranks.items[lane->rank_index].process;
    const struct comm *comm = process_comm(process, index);
    const struct group *group = process_group(process, comm->group);
    uint64_t *number = map_insert(&timelines->comm_numbers, comm->id);

    if (number && !*number &&
        ARRAY_PUSH(timelines->comm_has_all_ranks,
                   group && group->size == timelines->run->world_size))
        *number = timelines->comm_has_all_ranks.count - 1;
    return number ? (uint32_t)*number : 0;
}

/* NCCL passes data from member to member, so any one can hold up all. But a member that had ended
 * before the last one came cannot have waited for it, and at most for the root. 0 for nobody. */
static uint64_t awaited_by(const struct resolving *resolving, const struct nccl_arrival *arrival)
{
    uint64_t latest = *map_find(&resolving->latest, arrival->key);
    const uint64_t *root = map_find(&resolving->roots, arrival->key);

    if (arrival->part == PART_OF_ALL_TO_ALL || arrival->part == PART_RECEIVER ||
        start_of(resolving->timelines, latest) < arrival->end_ns)
        return latest;
    return root ? *root : 0;
}

static bool add_waits(struct resolving *resolving, uint64_t lane_index,
                      const struct nccl_arrival *arrival)
{
    static const enum wait_state states[] = {[PART_OF_ALL_TO_ALL] = WAIT_ALL_TO_ALL,
                                             [PART_OF_ONE_TO_ALL] = WAIT_LATE_BROADCAST,
                                             [PART_OF_ALL_TO_ONE] = WAIT_EARLY_REDUCE,
                                             [PART_SENDER] = WAIT_LATE_RECEIVER,
                                             [PART_RECEIVER] = WAIT_LATE_SENDER};
    struct timelines *timelines = resolving->timelines;
    struct lane *lane = timelines->lanes.items[lane_index];
    uint64_t awaited = awaited_by(resolving, arrival);

    if (!awaited || awaited >> 32 == lane_index)
        awaited = lane_index << 32 | arrival->segment;
    struct wait wait = {.segment = arrival->segment % SEGMENT_LIMIT,
                        .state = states[arrival->part] % 16,
                        .cause_lane = (uint32_t)(awaited >> 32),
                        .cause_segment = (uint32_t)awaited};
    if (arrival->part == PART_OF_ALL_TO_ALL &&
        !(wait.comm = comm_number(timelines, lane, arrival->comm)))
        return false;
    int64_t until_ns = MIN(start_of(timelines, awaited), arrival->end_ns);
    do {
        if (!ARRAY_PUSH(lane->waits, wait))
            return false;
        wait.segment++;
    } while (wait.segment + 1U < MIN(lane->regions.count, arrival->segment + OVERLAP_LIMIT) &&
             lane->starts.items[wait.segment] < until_ns);
    return true;
}

static bool for_each_arrival(struct resolving *resolving, bool (*take)(struct resolving *, uint64_t,
                                                                       const struct nccl_arrival *))
{
    for (size_t lane = 0; lane < resolving->timelines->lanes.count; lane++) {
        const nccl_arrivals *arrivals =
            &resolving->arrivals[resolving->timelines->lanes.items[lane]->rank_index];

        for (size_t i = 0; i < arrivals->count; i++)
            if (!take(resolving, lane, &arrivals->items[i]))
                return false;
    }
    return true;
}

static bool read_rank(void *context, size_t index, size_t worker)
{
    struct resolving *resolving = context;

    (void)worker;
    return nccl_read_lane(resolving->timelines, index, &resolving->arrivals[index],
                          &resolving->untimed);
}

/* The verdict would take the lack of times for a lack of waiting. */
static void warn_of_untimed(const struct resolving *resolving, size_t rank_count)
{
    size_t all = resolving->untimed;

    for (size_t i = 0; i < rank_count; i++)
        all += resolving->arrivals[i].count;
    if (resolving->untimed > all / 10)
        notice("%zu of %zu NCCL operations have no GPU time, so the report misses their waiting. "
               "The trace marks them enqueue_only",
               resolving->untimed, all);
}

bool run_has_nccl(const struct run *run)
{
    for (size_t i = 0; i < run->ranks.count; i++)
        if (process_has_nccl(run->ranks.items[i].process))
            return true;
    return false;
}

bool nccl_timelines_load(struct timelines *timelines, const struct run *run)
{
    struct resolving resolving = {timelines,
                                  .arrivals = calloc(run->ranks.count, sizeof(nccl_arrivals))};
    bool is_read = resolving.arrivals && timelines_load_by(timelines, run, read_rank, &resolving);
    bool is_resolved = is_read && for_each_arrival(&resolving, note_arrival) &&
                       for_each_arrival(&resolving, add_waits);

    if (!resolving.arrivals || is_read != is_resolved)
        notice(OUT_OF_MEMORY);
    if (is_resolved)
        warn_of_untimed(&resolving, run->ranks.count);
    for (size_t i = 0; resolving.arrivals && i < run->ranks.count; i++)
        ARRAY_FREE(resolving.arrivals[i]);
    free(resolving.arrivals);
    map_free(&resolving.latest);
    map_free(&resolving.roots);
    return is_resolved;
}
