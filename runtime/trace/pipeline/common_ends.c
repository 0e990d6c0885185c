#include "trace/pipeline/common_ends.h"

enum {
    HELD_LIMIT = 1 << 18,
    /* A GPU's timer may advance in steps of 1 us, and its offset is only an estimate. */
    GPU_CLOCK_ERROR_NS = 2000,
    CLOCK_FAN = 8
};

struct member_end {
    uint64_t key, clock;
    int64_t time_ns, duration_ns;
    int32_t members;
    int32_t keeper; /* the team member who compares this collective's ends */
};

void common_ends_add(struct common_ends *ends, const struct job_rank *rank,
                     const struct event *exit)
{
    const struct process *process = rank->process;
    const struct group *group = process_group(process, process_comm(process, exit->comm)->group);
    uint64_t key = barrier_key(process, exit);

    job_check(ends->job,
              ARRAY_PUSH(ends->outgoing,
                         (struct member_end){key, process->clock_id, exit->time_ns,
                                             exit->estimated_ns, group ? group->size : 0,
                                             (int32_t)(key % (uint64_t)ends->job->team->size)}));
}

static int compare_keepers(const void *left, const void *right)
{
    return COMPARE(((const struct member_end *)left)->keeper,
                   ((const struct member_end *)right)->keeper);
}

static int compare_ends(const void *left, const void *right)
{
    const struct member_end *a = left, *b = right;

    return COMPARE(a->key, b->key) ?: COMPARE(a->clock, b->clock) ?: COMPARE(a->time_ns, b->time_ns);
}

static void hold(void *context, const struct parcel *parcel)
{
    struct common_ends *ends = context;
    const struct member_end *heard = parcel->data;

    for (size_t i = 0; i < parcel->size / sizeof *heard; i++)
        job_check(ends->job, ARRAY_PUSH(ends->held, heard[i]));
}

static void send_to_keepers(struct common_ends *ends)
{
    struct member_end *outgoing = ends->outgoing.items;
    ARRAY(struct parcel) parcels = {0};

    if (ends->outgoing.count)
        qsort(outgoing, ends->outgoing.count, sizeof *outgoing, compare_keepers);
    for (size_t first = 0, end = 0; first < ends->outgoing.count; first = end) {
        while (end < MIN(ends->outgoing.count, first + PARCEL_SIZE_LIMIT / sizeof *outgoing) &&
               outgoing[end].keeper == outgoing[first].keeper)
            end++;
        job_check(ends->job,
                  ARRAY_PUSH(parcels, (struct parcel){outgoing[first].keeper, outgoing + first,
                                                      (end - first) * sizeof *outgoing}));
    }
    job_exchange(ends->job, &(struct exchange){parcels.items, parcels.count, hold, ends, NULL, 0});
    ends->outgoing.count = 0;
    ARRAY_FREE(parcels);
}

/* Each clock is compared with the reference if that took part, and else with its parent in a tree.
 */
static void compare_clocks(struct common_ends *ends, struct member_end *members, size_t count)
{
    const struct member_end *reference = NULL;
    int64_t spread_ns = INT64_MAX;
    size_t clocks = 0;

    for (size_t i = 0; i < count; i++) {
        spread_ns = MIN(spread_ns, members[i].duration_ns + GPU_CLOCK_ERROR_NS);
        if (clocks && members[i].clock == members[clocks - 1].clock)
            continue;
        if (members[i].clock == ends->job->reference_clock)
            reference = &members[clocks];
        members[clocks++] = members[i];
    }
    for (size_t i = !reference; i < clocks; i++) {
        const struct member_end *own = &members[i];
        const struct member_end *other = reference ? reference : &members[(i - 1) / CLOCK_FAN];
        int64_t later_ns = own->time_ns - other->time_ns;

        ends->observe(ends->context, other->clock, own->clock, own->time_ns, spread_ns + later_ns);
        ends->observe(ends->context, own->clock, other->clock, own->time_ns, spread_ns - later_ns);
    }
}

/* Without its quickest member a collective says less, but nothing wrong. */
void common_ends_exchange(struct common_ends *ends, bool is_last)
{
    if (!ends->job->has_nccl)
        return;
    send_to_keepers(ends);
    struct member_end *held = ends->held.items;
    size_t count = ends->held.count, kept = 0;

    if (count)
        qsort(held, count, sizeof *held, compare_ends);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && held[end].key == held[first].key)
            end++;
        if (is_last || kept >= HELD_LIMIT || end - first >= (size_t)held[first].members)
            compare_clocks(ends, held + first, end - first);
        else
            for (size_t i = first; i < end; i++)
                held[kept++] = held[i];
    }
    ends->held.count = kept;
}

void common_ends_free(struct common_ends *ends)
{
    ARRAY_FREE(ends->outgoing);
    ARRAY_FREE(ends->held);
}
