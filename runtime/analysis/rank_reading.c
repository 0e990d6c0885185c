/* Turns one rank's events into its lanes. */
#include "analysis/postings.h"
#include "analysis/timelines.h"
#include "base/hash.h"

#include <string.h>

enum {
    BATCH = 256,
    UNNAMED_GAP = SEGMENT_LIMIT /* a region that waits for the next call to name it */
};

struct site_facts {
    const struct site *source;
    bool is_known, is_step, is_ignored;
    uint32_t index;
    struct region region;
};

struct open_slice {
    const struct site_facts *site;
    int64_t begin_ns;
    uint32_t outer_region;
};

struct thread_reading {
    struct lane lane;
    ARRAY(struct open_slice) open;
    struct postings postings;
    bool keeps_lane, is_done, has_sent;
    uint32_t region;              /* of the innermost span, or UNNAMED_GAP */
    size_t call_depth;            /* 0 outside a call */
    uint32_t call;                /* segments: of the open or the last call */
    uint32_t looked;              /* of a probe or a run of polls just before it, or 0 */
    uint32_t started;             /* of the last start of several requests, or 0 */
    enum call_kind kind;          /* of that call */
    const struct site *call_site; /* of that call too, or NULL */
    int64_t mpi_ns;
};

struct reading {
    struct timelines *timelines;
    const struct process *process;
    struct rank_timeline *rank;
    struct site_facts *sites;
    uint32_t *comms;
    struct thread_reading *threads;
    struct map gaps;
    int64_t finalize_ns;
    bool has_calls, failed;
};

static const struct site_facts *learn_site(struct reading *reading, const struct event *event)
{
    const struct process *process = reading->process;
    size_t index = MIN(event->site, process->sites.count);
    struct site_facts *facts = &reading->sites[index];

    if (LIKELY(facts->is_known))
        return facts;
    const struct site *site = index < process->sites.count ? &process->sites.items[index] : NULL;
    const char *category = site_category(site);
    bool is_call = strcmp(category, "mpi") == 0 || strcmp(category, OWN_CATEGORY) == 0;
    facts->is_known = true;
    facts->source = site && site->name ? site : NULL;
    facts->is_step = steps_are_timed_by(&reading->rank->steps, site);
    facts->is_ignored = strcmp(category, "flow") == 0;
    if (reading->has_calls) {
        facts->index =
            regions_add(&reading->timelines->regions, site_name(site), is_call, &facts->region);
        reading->failed |= facts->index == NO_REGION;
    }
    return facts;
}

ALWAYS_INLINE uint32_t add_segment(struct reading *reading, struct lane *lane, int64_t start_ns,
                                   uint32_t region)
{
    size_t count = lane->regions.count;

    if (UNLIKELY(count + 2 > lane->regions.capacity) &&
        (count + 2 >= NO_SEGMENT || !ARRAY_RESERVE(lane->starts, MAX(2 * count, 16)) ||
         !ARRAY_RESERVE(lane->regions, lane->starts.capacity))) {
        reading->failed = true;
        return 0;
    }
    lane->starts.items[count] = count ? MAX(start_ns, lane->starts.items[count - 1]) : start_ns;
    lane->regions.items[count] = region;
    return (uint32_t)lane->regions.count++;
}

static void name_gaps(struct reading *reading, struct thread_reading *thread,
                      const struct site *next_call)
{
    uint32_t *regions = thread->lane.regions.items, gap = NO_REGION;
    const struct site *last_call = thread->call_site;

    for (size_t i = thread->call; i < thread->lane.regions.count; i++) {
        if (regions[i] != UNNAMED_GAP)
            continue;
        if (gap == NO_REGION) {
            uint64_t *known = map_insert(
                &reading->gaps, hash_add(hash_add(0, (uintptr_t)last_call), (uintptr_t)next_call));

            if (known && !*known)
                *known =
                    regions_add_gap_at(&reading->timelines->regions, last_call, next_call) + 1U;
            reading->failed |= !known || !*known;
            gap = known ? (uint32_t)*known - 1 : 0;
        }
        regions[i] = gap;
    }
}

static void enter_call(struct reading *reading, struct thread_reading *thread,
                       const struct site_facts *site, int64_t time_ns)
{
    name_gaps(reading, thread, site->source);
    thread->call_site = site->source;
    thread->looked = thread->kind == CALL_PROBE  ? thread->call
                     : thread->kind == CALL_POLL ? thread->looked
                                                 : 0;
    thread->kind = site->region.kind;
    thread->has_sent = false;
    thread->call = add_segment(reading, &thread->lane, time_ns, site->index);
    if (site->region.kind == CALL_FINALIZE) {
        reading->finalize_ns = MIN(reading->finalize_ns, time_ns);
        thread->is_done = true;
    }
}

static void take_begin(struct reading *reading, struct thread_reading *thread,
                       const struct event *begin)
{
    const struct site_facts *site = learn_site(reading, begin);

    reading->failed |=
        !ARRAY_PUSH(thread->open, (struct open_slice){site, begin->time_ns, thread->region});
    if (!thread->keeps_lane || thread->is_done || thread->call_depth || site->is_ignored)
        return;
    if (site->region.kind) {
        thread->call_depth = thread->open.count;
        enter_call(reading, thread, site, begin->time_ns);
    } else {
        add_segment(reading, &thread->lane, begin->time_ns, thread->region = site->index);
    }
}

static uint32_t comm_number(struct reading *reading, uint32_t index)
{
    struct timelines *timelines = reading->timelines;
    const struct comm *comm = process_comm(reading->process, index);

    if (!comm || comm->id == COMM_ID_SELF)
        return 0;
    if (reading->comms[index])
        return reading->comms[index];
    const struct group *group = process_group(reading->process, comm->group);
    bool has_all =
        comm->id == COMM_ID_WORLD || (group && group->size == timelines->run->world_size);
    pthread_mutex_lock(&timelines->regions.mutex);
    uint64_t *number = map_insert(&timelines->comm_numbers, comm->id);
    if (number && !*number && ARRAY_PUSH(timelines->comm_has_all_ranks, has_all))
        *number = timelines->comm_has_all_ranks.count - 1;
    reading->comms[index] = number ? (uint32_t)*number : 0;
    pthread_mutex_unlock(&timelines->regions.mutex);
    reading->failed |= !reading->comms[index];
    return reading->comms[index];
}

static void take_collective(struct reading *reading, struct thread_reading *thread,
                            const struct region *region, const struct event *end)
{
    uint32_t comm = comm_number(reading, end->comm);
    struct wait wait = {.segment = thread->call % SEGMENT_LIMIT, .state = UNRESOLVED_COLLECTIVE};

    if (!comm)
        return;
    wait.collective.comm = comm;
    wait.collective.ordinal = (uint32_t)end->ordinal;
    wait.collective.rank_in_comm = reading->process->comms.items[end->comm].own_rank;
    wait.collective.is_root = end->peer == reading->process->rank;
    wait.collective.moves_nothing = end->bytes == 0 && !region->sizes_differ;
    reading->failed |= !ARRAY_PUSH(thread->lane.waits, wait);
}

static void leave_call(struct reading *reading, struct thread_reading *thread,
                       const struct open_slice *call, const struct event *end)
{
    enum call_kind kind = thread->kind;
    bool is_single = end->comm != 0;

    thread->call_depth = 0;
    /* A call that never returned is where the thread's work ends. */
    if (end->flags & EVENT_UNFINISHED) {
        thread->is_done = true;
        return;
    }
    if (kind == CALL_INIT)
        reading->rank->start_ns = end->time_ns;
    else
        thread->mpi_ns += end->time_ns - call->begin_ns + 1;
    add_segment(reading, &thread->lane, end->time_ns, thread->region);
    if (end->flags & EVENT_FAILED)
        return;
    if (kind >= CALL_BARRIER && end->flags & EVENT_IS_COLLECTIVE)
        take_collective(reading, thread, &call->site->region, end);
    else if (kind == CALL_START && !is_single)
        thread->started = thread->call;
    else if (kind == CALL_POST_RECEIVE || (kind == CALL_START && !thread->has_sent))
        reading->failed |= !postings_add(&thread->postings, end, thread->call);
}

static void take_end(struct reading *reading, struct thread_reading *thread,
                     const struct event *end)
{
    if (!thread->open.count)
        return;
    const struct open_slice *slice = &thread->open.items[--thread->open.count];
    if (UNLIKELY(slice->site->is_step) && !(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED)))
        reading->failed |=
            !ARRAY_PUSH(reading->rank->steps.durations_ns, end->time_ns - slice->begin_ns);
    if (!thread->keeps_lane || thread->is_done || slice->site->is_ignored)
        return;
    if (thread->call_depth == thread->open.count + 1)
        leave_call(reading, thread, slice, end);
    else if (!thread->call_depth)
        add_segment(reading, &thread->lane, end->time_ns, thread->region = slice->outer_region);
}

static void take_polls(struct reading *reading, struct thread_reading *thread,
                       const struct event *polls)
{
    enter_call(reading, thread, learn_site(reading, polls), polls->time_ns);
    thread->kind = CALL_POLL;
    thread->looked = thread->call;
    thread->mpi_ns += polls->estimated_ns + 1;
    add_segment(reading, &thread->lane, polls->time_ns + polls->estimated_ns, thread->region);
}

/* If the message was there before the call, the waiting was done by a probe or by polls. */
static void take_receive(struct reading *reading, struct thread_reading *thread,
                         const struct event *receive)
{
    bool was_there = receive->sent_ns <= thread->lane.starts.items[thread->call];
    uint32_t segment = was_there && thread->looked ? thread->looked : thread->call;
    uint32_t posted = thread->kind == CALL_BLOCKING_MESSAGE
                          ? thread->call
                          : postings_take(&thread->postings, receive);
    struct wait wait = {.segment = segment % SEGMENT_LIMIT, .state = UNRESOLVED_RECEIVE};

    wait.receive.sent_ns = receive->sent_ns;
    wait.receive.sender = receive->peer;
    wait.receive.posted_segment = posted ? posted : thread->started ? thread->started : NO_SEGMENT;
    reading->failed |= receive->flags & EVENT_HAS_ARROW && !ARRAY_PUSH(thread->lane.waits, wait);
}

static void take(struct reading *reading, const struct event *event)
{
    struct thread_reading *thread = &reading->threads[event->thread];
    bool is_followed = thread->keeps_lane && !thread->is_done;

    if (event->kind == EVENT_BEGIN) {
        take_begin(reading, thread, event);
    } else if (event->kind == EVENT_END) {
        take_end(reading, thread, event);
    } else if (event->kind == EVENT_POLLS && is_followed && !thread->call_depth) {
        take_polls(reading, thread, event);
    } else if (event->kind == EVENT_SEND) {
        thread->has_sent = true;
    } else if (event->kind == EVENT_RECEIVE && !(event->flags & EVENT_HIDDEN)) {
        reading->failed |= !traffic_add(&reading->rank->traffic, event->peer, event->bytes);
        if (is_followed && thread->call_depth)
            take_receive(reading, thread, event);
    }
}

/* With thousands of ranks, the unused room of each would add up. */
static void trim(void *items_address, size_t *capacity, size_t count, size_t item_size)
{
    void *items;

    memcpy(&items, items_address, sizeof items);
    if (count < *capacity && (items = realloc(items, count * item_size))) {
        memcpy(items_address, &items, sizeof items);
        *capacity = count;
    }
}

static void keep_lane(struct reading *reading, struct thread_reading *thread)
{
    static const struct site finalize = {"MPI_Finalize", "mpi", "", "", .line = 0};
    struct lane *lane = &thread->lane;
    int64_t end_ns = reading->rank->end_ns;
    uint32_t end = regions_add(&reading->timelines->regions, finalize.name, true, NULL);

    name_gaps(reading, thread,
              thread->is_done || reading->finalize_ns == INT64_MAX ? NULL : &finalize);
    lane->regions.count -= thread->is_done;
    for (size_t i = lane->regions.count; i-- && lane->starts.items[i] > end_ns;)
        lane->starts.items[i] = end_ns;
    add_segment(reading, lane, end_ns, end);
    reading->failed |= end == NO_REGION;
    while (lane->waits.count &&
           lane->waits.items[lane->waits.count - 1].segment + 1U >= lane->regions.count)
        lane->waits.count--;
    trim(&lane->starts.items, &lane->starts.capacity, lane->regions.count + 1, sizeof(int64_t));
    trim(&lane->regions.items, &lane->regions.capacity, lane->regions.count, sizeof(uint32_t));
    trim(&lane->waits.items, &lane->waits.capacity, lane->waits.count + 1, sizeof(struct wait));
    lane->rank_index = (size_t)(reading->rank - reading->timelines->ranks);
    if (ARRAY_PUSH(reading->rank->lanes, *lane))
        *lane = (struct lane){0};
    else
        reading->failed = true;
}

static void keep_lanes(struct reading *reading)
{
    struct rank_timeline *rank = reading->rank;
    struct thread_reading *first = reading->threads, *end = first + reading->process->threads.count;
    struct thread_reading *busiest = NULL;

    for (struct thread_reading *thread = first; thread < end; thread++)
        if (thread->call && (!busiest || thread->mpi_ns > busiest->mpi_ns))
            busiest = thread;
    if (!busiest)
        return;
    /* In a piece, or a job that did not finish, a rank is still at work after its last event.
     * That is not known if it dropped events and does not say when. */
    if (!reading->process->outcome.dropped || reading->timelines->until_ns != INT64_MAX)
        rank->end_ns = MAX(rank->end_ns, reading->timelines->last_event_ns);
    rank->end_ns = MIN(rank->end_ns, reading->finalize_ns);
    rank->reaches_finalize = reading->finalize_ns != INT64_MAX;
    if (busiest->is_done)
        rank->end_ns = MIN(rank->end_ns, busiest->lane.starts.items[busiest->call]);
    rank->start_ns = MIN(rank->start_ns, rank->end_ns);
    keep_lane(reading, busiest);
    for (struct thread_reading *thread = first; thread < end; thread++)
        if (thread->call && thread != busiest)
            keep_lane(reading, thread);
}

static void read_events(struct reading *reading, struct reader *reader)
{
    const struct process *process = reading->process;
    struct rank_timeline *rank = reading->rank;
    struct event events[BATCH];

    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread_reading *thread = &reading->threads[i];

        thread->region = UNNAMED_GAP;
        thread->keeps_lane = reading->has_calls && !process->threads.items[i].subprocess &&
                             process->threads.items[i].kind == TRACK_THREAD;
        if (thread->keeps_lane)
            add_segment(reading, &thread->lane, INT64_MIN, UNNAMED_GAP);
    }
    for (size_t count; !reading->failed && (count = reader->read(reader, events, BATCH));) {
        rank->start_ns = MIN(rank->start_ns, events[0].time_ns);
        for (size_t i = 0; i < count && !reading->failed; i++) {
            if (UNLIKELY(events[i].time_ns >= reading->timelines->until_ns))
                continue;
            rank->end_ns = MAX(rank->end_ns, events[i].time_ns);
            take(reading, &events[i]);
        }
    }
    /* A call that was under way at the cut is like one that never returned. */
    for (size_t i = 0; i < process->threads.count; i++)
        reading->threads[i].is_done |= reading->threads[i].call_depth > 0;
    reading->failed |= reader->out_of_memory;
}

static bool has_calls(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (strcmp(site_category(&process->sites.items[i]), "mpi") == 0)
            return true;
    return false;
}

bool timelines_read_rank(struct timelines *timelines, size_t rank_index)
{
    struct reader *reader = timelines->run->ranks.items[rank_index].reader;
    const struct process *process = &reader->process;
    struct reading reading = {
        .timelines = timelines,
        .process = process,
        .rank = &timelines->ranks[rank_index],
        .sites = calloc(process->sites.count + 1, sizeof *reading.sites),
        .comms = calloc(process->comms.count + 1, sizeof *reading.comms),
        .threads = calloc(process->threads.count + 1, sizeof *reading.threads),
        .finalize_ns = INT64_MAX,
        .has_calls = has_calls(process),
    };

    reading.rank->start_ns = INT64_MAX;
    reading.rank->end_ns = INT64_MIN;
    steps_choose(&reading.rank->steps, process);
    reading.failed = !reading.sites || !reading.comms || !reading.threads;
    if (!reading.failed)
        read_events(&reading, reader);
    if (!reading.failed)
        keep_lanes(&reading);
    for (size_t i = 0; reading.threads && i < process->threads.count; i++) {
        struct thread_reading *thread = &reading.threads[i];

        ARRAY_FREE(thread->lane.starts);
        ARRAY_FREE(thread->lane.regions);
        ARRAY_FREE(thread->lane.waits);
        ARRAY_FREE(thread->open);
        ARRAY_FREE(thread->postings.open);
    }
    map_free(&reading.gaps);
    free(reading.sites);
    free(reading.comms);
    free(reading.threads);
    return !reading.failed;
}
