#include "analysis/waits.h"

struct arrival {
    int64_t time_ns;
    uint32_t lane, segment; /* the segment is 0 while there is none */
};

/* The collectives of one communicator, by their numbers. Filters can leave those sparse. */
struct series {
    uint32_t least, most;
    size_t calls;
    ARRAY(struct arrival) awaited;
    struct map sparse_places;
};

struct scan_member {
    struct wait *wait;
    uint32_t lane;
};

struct collectives {
    struct timelines *timelines;
    struct series *series;
    ARRAY(struct scan_member) scan_members;
};

#define FOR_EACH_COLLECTIVE(lane, wait)                                                          \
    for (struct wait *wait = (lane)->waits.items, *end = wait + (lane)->waits.count; wait < end; \
         wait++)                                                                                 \
        if (wait->state == UNRESOLVED_COLLECTIVE)

static void measure_series(struct collectives *collectives, const struct lane *lane)
{
    FOR_EACH_COLLECTIVE (lane, wait) {
        struct series *series = &collectives->series[wait->collective.comm];
        uint32_t ordinal = wait->collective.ordinal;

        series->least = series->calls++ ? MIN(series->least, ordinal) : ordinal;
        series->most = MAX(series->most, ordinal);
    }
}

/* NULL when memory runs out. */
static struct arrival *awaited_by(struct collectives *collectives, const struct wait *wait)
{
    struct series *series = &collectives->series[wait->collective.comm];
    size_t range = (size_t)(series->most - series->least) + 1;

    if (range <= series->calls)
        return ARRAY_EXTEND(series->awaited, range)
                   ? &series->awaited.items[wait->collective.ordinal - series->least]
                   : NULL;
    uint64_t *place = map_insert(&series->sparse_places, wait->collective.ordinal);
    if (!place || (!*place && !ARRAY_PUSH(series->awaited, (struct arrival){0})))
        return NULL;
    *place = *place ? *place : series->awaited.count;
    return &series->awaited.items[*place - 1];
}

/* A broadcast waits for its root, and the rest for their last member. */
static bool note_arrivals(struct collectives *collectives, uint32_t lane_index)
{
    const struct lane *lane = collectives->timelines->lanes.items[lane_index];

    FOR_EACH_COLLECTIVE (lane, wait) {
        enum call_kind kind = lane_kind_of(collectives->timelines, lane, wait->segment);
        struct arrival own = {lane->starts.items[wait->segment], lane_index, wait->segment};
        struct arrival *awaited = awaited_by(collectives, wait);

        if (!awaited || (kind == CALL_SCAN && !ARRAY_PUSH(collectives->scan_members,
                                                          (struct scan_member){wait, lane_index})))
            return false;
        if (kind == CALL_ONE_TO_ALL ? wait->collective.is_root
                                    : !awaited->segment || own.time_ns > awaited->time_ns)
            *awaited = own;
    }
    return true;
}

static void resolve(const struct timelines *timelines, const struct lane *lane, struct wait *wait,
                    const struct arrival *awaited)
{
    static const enum wait_state states[] = {[CALL_BARRIER] = WAIT_AT_BARRIER,
                                             [CALL_ALL_TO_ALL] = WAIT_ALL_TO_ALL,
                                             [CALL_ONE_TO_ALL] = WAIT_LATE_BROADCAST,
                                             [CALL_ALL_TO_ONE] = WAIT_EARLY_REDUCE,
                                             [CALL_SCAN] = WAIT_EARLY_SCAN};
    const struct region *region = &timelines->regions.all.items[lane->regions.items[wait->segment]];
    bool can_wait = awaited->segment && !wait->collective.moves_nothing &&
                    (region->kind != CALL_ALL_TO_ONE || wait->collective.is_root);
    bool synchronises = region->kind <= CALL_ALL_TO_ALL && !region->is_nonblocking;
    enum wait_state state = states[region->kind];
    uint32_t segment = wait->segment;

    if (can_wait && region->is_nonblocking) {
        segment = lane_segment_at(lane, awaited->time_ns, segment);
        can_wait =
            segment > wait->segment && can_await_requests(lane_kind_of(timelines, lane, segment));
        state = WAIT_NONBLOCKING_COLLECTIVE;
    }
    *wait = (struct wait){.segment = (can_wait ? segment : wait->segment) % SEGMENT_LIMIT,
                          .state = (can_wait ? state : NO_WAIT) % 16,
                          .cause_lane = awaited->lane,
                          .cause_segment = awaited->segment,
                          .comm = synchronises ? wait->collective.comm : 0};
}

static int compare_scans(const struct wait *a, const struct wait *b)
{
    return COMPARE(a->collective.comm, b->collective.comm)
               ?: COMPARE(a->collective.ordinal, b->collective.ordinal);
}

static int compare_scan_members(const void *left, const void *right)
{
    const struct wait *a = ((const struct scan_member *)left)->wait;
    const struct wait *b = ((const struct scan_member *)right)->wait;

    return compare_scans(a, b) ?: COMPARE(a->collective.rank_in_comm, b->collective.rank_in_comm);
}

/* A member of a scan waits only for those before it. */
static void resolve_scans(struct collectives *collectives)
{
    struct scan_member *members = collectives->scan_members.items;
    struct arrival latest = {0};
    struct wait previous = {0};

    if (members)
        qsort(members, collectives->scan_members.count, sizeof *members, compare_scan_members);
    for (size_t i = 0; i < collectives->scan_members.count; i++) {
        const struct lane *lane = collectives->timelines->lanes.items[members[i].lane];
        struct wait *wait = members[i].wait;
        struct arrival own = {lane->starts.items[wait->segment], members[i].lane, wait->segment};

        if (compare_scans(&previous, wait) || own.time_ns > latest.time_ns)
            latest = own;
        previous = *wait;
        resolve(collectives->timelines, lane, wait, &latest);
    }
}

bool collective_waits_find(struct timelines *timelines)
{
    size_t comm_count = timelines->comm_has_all_ranks.count;
    struct collectives collectives = {timelines, calloc(comm_count, sizeof(struct series)), {0}};
    bool found = collectives.series;

    for (size_t i = 0; found && i < timelines->lanes.count; i++)
        measure_series(&collectives, timelines->lanes.items[i]);
    for (uint32_t i = 0; found && i < timelines->lanes.count; i++)
        found = note_arrivals(&collectives, i);
    if (found)
        resolve_scans(&collectives);
    for (size_t i = 0; found && i < timelines->lanes.count; i++)
        FOR_EACH_COLLECTIVE (timelines->lanes.items[i], wait) {
            const struct arrival *awaited = awaited_by(&collectives, wait);

            if (!(found = awaited))
                break;
            resolve(timelines, timelines->lanes.items[i], wait, awaited);
        }
    for (size_t i = 0; collectives.series && i < comm_count; i++) {
        ARRAY_FREE(collectives.series[i].awaited);
        map_free(&collectives.series[i].sparse_places);
    }
    free(collectives.series);
    ARRAY_FREE(collectives.scan_members);
    return found;
}
