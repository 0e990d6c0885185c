#include "analysis/nccl_lanes.h"

#include "analysis/classify.h"
#include "base/hash.h"
#include "trace/model/nccl_functions.h"

#include <string.h>

enum {
    BATCH = 256,
    /* Operations that begin this close together are a group, and share a segment. */
    GROUP_NS = 2000,
    UNNAMED_GAP = SEGMENT_LIMIT
};

enum site_role {
    SITE_UNKNOWN,
    SITE_OPERATION,
    SITE_ON_GPU,
    SITE_ON_HOST,
    SITE_FINALIZE,
    SITE_IGNORED
};

struct site_facts {
    enum site_role role;
    uint32_t region;
    uint64_t name_hash;
    enum nccl_pattern pattern;
};

struct open_slice {
    struct site_facts *site;
    int64_t begin_ns;
    uint32_t segment;
    uint64_t flow; /* of its message, or 0 */
    bool sends;
};

typedef ARRAY(struct open_slice) open_slices;

struct reading {
    struct timelines *timelines;
    const struct process *process;
    struct rank_timeline *rank;
    nccl_arrivals *arrivals;
    struct lane lane;
    struct site_facts *sites;
    open_slices *threads;
    ARRAY(uint32_t) busy_threads; /* those with a slice open that is no operation */
    size_t open_operations, untimed;
    uint32_t last_call, last_call_segment;
    /* The rank's work ends at MPI_Finalize, or in an operation that it never gets past. */
    int64_t finalize_ns, stuck_ns;
    struct map gaps;
    bool failed;
};

static enum site_role role_of(const struct site *site, const struct thread *thread)
{
    const char *category = site_category(site);

    if (thread->kind == TRACK_NAMED && site_is_nccl(site))
        return SITE_OPERATION;
    if (thread->kind == TRACK_NAMED && site && site->name &&
        gpu_classify(site, NULL, 0) != GPU_NOT_WORK)
        return SITE_ON_GPU;
    if (thread->kind != TRACK_THREAD || !strcmp(category, "flow") ||
        !strcmp(category, OWN_CATEGORY))
        return SITE_IGNORED;
    return strcmp(site_name(site), "MPI_Finalize") == 0 ? SITE_FINALIZE : SITE_ON_HOST;
}

/* A site may be used both on threads and on tracks, and then has two sets of facts. */
static struct site_facts *learn_site(struct reading *reading, const struct event *event)
{
    const struct process *process = reading->process;
    const struct thread *thread = &process->threads.items[event->thread];
    size_t index = MIN(event->site, process->sites.count);
    struct site_facts *facts = &reading->sites[index * TRACK_KIND_COUNT + thread->kind];

    if (LIKELY(facts->role))
        return facts;
    const struct site *site = index < process->sites.count ? &process->sites.items[index] : NULL;
    *facts = (struct site_facts){role_of(site, thread), 0, hash_add_text(0, site_name(site)),
                                 nccl_function_named(site_name(site))->pattern};
    if (facts->role != SITE_IGNORED)
        facts->region = regions_add(&reading->timelines->regions, site_name(site),
                                    facts->role == SITE_OPERATION, NULL);
    reading->failed |= facts->region == NO_REGION;
    return facts;
}

static uint32_t add_segment(struct reading *reading, int64_t start_ns, uint32_t region)
{
    struct lane *lane = &reading->lane;
    size_t count = lane->regions.count;

    if (count + 2 >= NO_SEGMENT || !ARRAY_RESERVE(lane->starts, count + 2) ||
        !ARRAY_PUSH(lane->regions, region)) {
        reading->failed = true;
        return 0;
    }
    lane->starts.items[count] = count ? MAX(start_ns, lane->starts.items[count - 1]) : start_ns;
    return (uint32_t)count;
}

/* What the GPU is known to do counts before what the host does, and an older thread before a newer.
 */
static uint32_t current_region(const struct reading *reading)
{
    uint32_t region = UNNAMED_GAP, oldest = UINT32_MAX;

    for (size_t i = reading->busy_threads.count; i--;) {
        uint32_t thread = reading->busy_threads.items[i];
        const open_slices *open = &reading->threads[thread];

        for (size_t depth = open->count; depth--;) {
            const struct site_facts *site = open->items[depth].site;

            if (site->role == SITE_ON_GPU)
                return site->region;
            if (site->role == SITE_ON_HOST && thread < oldest) {
                oldest = thread;
                region = site->region;
                break;
            }
        }
    }
    return region;
}

static void follow_spans(struct reading *reading, int64_t time_ns)
{
    const struct lane *lane = &reading->lane;
    uint32_t region = current_region(reading);

    if (!reading->open_operations && region != lane->regions.items[lane->regions.count - 1])
        add_segment(reading, time_ns, region);
}

static void name_gaps(struct reading *reading, uint32_t next_call)
{
    uint32_t *regions = reading->lane.regions.items;

    for (size_t i = reading->last_call_segment; i < reading->lane.regions.count; i++) {
        if (regions[i] != UNNAMED_GAP)
            continue;
        uint64_t *gap = map_insert(&reading->gaps, (uint64_t)reading->last_call << 32 | next_call);
        if (gap && !*gap)
            *gap =
                regions_add_gap(&reading->timelines->regions, reading->last_call, next_call) + 1U;
        reading->failed |= !gap || !*gap;
        regions[i] = gap && *gap ? (uint32_t)*gap - 1 : 0;
    }
}

/* A span on the GPU that encloses operations, as a whole step does, says nothing of who was late.
 */
static void ignore_enclosing_gpu_spans(struct reading *reading, int64_t time_ns)
{
    for (size_t i = 0; i < reading->busy_threads.count; i++) {
        const open_slices *open = &reading->threads[reading->busy_threads.items[i]];

        for (const struct open_slice *slice = open->items; slice < open->items + open->count;
             slice++)
            if (slice->site->role == SITE_ON_GPU && slice->begin_ns < time_ns)
                slice->site->role = SITE_IGNORED;
    }
}

static uint32_t begin_operation(struct reading *reading, const struct site_facts *site,
                                int64_t time_ns)
{
    if (reading->open_operations++ &&
        time_ns - reading->lane.starts.items[reading->last_call_segment] <= GROUP_NS)
        return reading->last_call_segment;
    name_gaps(reading, site->region);
    reading->last_call = site->region;
    return reading->last_call_segment = add_segment(reading, time_ns, site->region);
}

static void take_begin(struct reading *reading, const struct event *begin)
{
    open_slices *open = &reading->threads[begin->thread];
    struct open_slice slice = {.site = learn_site(reading, begin), .begin_ns = begin->time_ns};

    reading->stuck_ns = INT64_MAX;
    if (slice.site->role == SITE_FINALIZE)
        reading->finalize_ns = MIN(reading->finalize_ns, begin->time_ns);
    if (slice.site->role == SITE_OPERATION)
        slice.segment = begin_operation(reading, slice.site, begin->time_ns);
    if (!ARRAY_PUSH(*open, slice) || (open->count == 1 && slice.site->role != SITE_OPERATION &&
                                      !ARRAY_PUSH(reading->busy_threads, begin->thread)))
        reading->failed = true;
    else if (slice.site->role != SITE_IGNORED)
        follow_spans(reading, begin->time_ns);
}

static void note_arrival(struct reading *reading, const struct open_slice *slice,
                         const struct event *end)
{
    static const enum nccl_part parts[] = {[NCCL_ALL_TO_ALL] = PART_OF_ALL_TO_ALL,
                                           [NCCL_ONE_TO_ALL] = PART_OF_ONE_TO_ALL,
                                           [NCCL_ALL_TO_ONE] = PART_OF_ALL_TO_ONE};
    const struct comm *comm = process_comm(reading->process, end->comm);
    struct nccl_arrival arrival = {slice->flow,
                                   end->time_ns,
                                   slice->segment,
                                   end->comm,
                                   slice->sends ? PART_SENDER : PART_RECEIVER,
                                   false};
    struct detail sequence;

    reading->untimed += end->flags & EVENT_ESTIMATED &&
                        (slice->site->pattern || end->peer != reading->process->rank);
    if (!comm || end->flags & EVENT_ESTIMATED)
        return;
    if (slice->site->pattern && details_find(event_details(end), "sequence", &sequence) &&
        sequence.type == DETAIL_INTEGER) {
        arrival.key =
            hash_add(hash_add(slice->site->name_hash, comm->id), (uint64_t)sequence.integer);
        arrival.part = parts[slice->site->pattern];
        arrival.is_root = end->peer == reading->process->rank;
    }
    reading->failed |= arrival.key && !ARRAY_PUSH(*reading->arrivals, arrival);
}

static void forget_busy_thread(struct reading *reading, uint32_t thread)
{
    uint32_t *busy = reading->busy_threads.items;
    size_t kept = 0;

    for (size_t i = 0; i < reading->busy_threads.count; i++)
        if (busy[i] != thread)
            busy[kept++] = busy[i];
    reading->busy_threads.count = kept;
}

static void take_end(struct reading *reading, const struct event *end)
{
    open_slices *open = &reading->threads[end->thread];

    if (!open->count)
        return;
    const struct open_slice *slice = &open->items[--open->count];
    if (!open->count)
        forget_busy_thread(reading, end->thread);
    if (slice->site->role == SITE_OPERATION) {
        reading->open_operations--;
        note_arrival(reading, slice, end);
        ignore_enclosing_gpu_spans(reading, slice->begin_ns);
        if (end->flags & EVENT_UNFINISHED && !reading->process->finished)
            reading->stuck_ns = MIN(reading->stuck_ns, slice->begin_ns);
    }
    follow_spans(reading, end->time_ns);
}

static void take(struct reading *reading, const struct event *event)
{
    open_slices *open = &reading->threads[event->thread];
    const struct process *process = reading->process;
    bool is_message = event->kind == EVENT_SEND ||
                      (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW);

    if (event->kind == EVENT_BEGIN) {
        take_begin(reading, event);
    } else if (event->kind == EVENT_END) {
        take_end(reading, event);
    } else if (is_message && open->count) {
        open->items[open->count - 1].flow = event->flow;
        open->items[open->count - 1].sends = event->kind == EVENT_SEND;
    }
    /* The ranks are under way once they have made a communicator together. */
    if (reading->rank->start_ns == INT64_MAX &&
        (reading->open_operations ||
         (event->kind == EVENT_INSTANT && event->site < process->sites.count &&
          site_is_nccl(&process->sites.items[event->site]))))
        reading->rank->start_ns = event->time_ns;
    reading->rank->end_ns = MAX(reading->rank->end_ns, event->time_ns);
}

static void keep_lane(struct reading *reading)
{
    struct rank_timeline *rank = reading->rank;
    struct lane *lane = &reading->lane;
    uint32_t end = regions_add(&reading->timelines->regions, "the end of the run", true, NULL);

    rank->reaches_finalize = reading->finalize_ns != INT64_MAX;
    if (reading->open_operations)
        reading->stuck_ns = MIN(reading->stuck_ns, lane->starts.items[reading->last_call_segment]);
    if (!reading->process->finished && !reading->process->outcome.dropped)
        rank->end_ns = MAX(rank->end_ns, reading->timelines->last_event_ns);
    rank->end_ns = MIN(rank->end_ns, MIN(reading->finalize_ns, reading->stuck_ns));
    rank->start_ns = MIN(rank->start_ns, rank->end_ns);
    name_gaps(reading, NO_REGION);
    for (size_t i = lane->regions.count; i-- && lane->starts.items[i] > rank->end_ns;)
        lane->starts.items[i] = rank->end_ns;
    add_segment(reading, rank->end_ns, end);
    lane->rank_index = (size_t)(rank - reading->timelines->ranks);
    reading->failed = reading->failed || end == NO_REGION || !ARRAY_PUSH(rank->lanes, *lane);
    if (!reading->failed)
        *lane = (struct lane){0};
}

bool nccl_read_lane(struct timelines *timelines, size_t rank_index, nccl_arrivals *arrivals,
                    size_t *untimed)
{
    struct reader *reader = timelines->run->ranks.items[rank_index].reader;
    const struct process *process = &reader->process;
    struct reading reading = {
        timelines,
        process,
        &timelines->ranks[rank_index],
        arrivals,
        .sites = calloc((process->sites.count + 1) * TRACK_KIND_COUNT, sizeof *reading.sites),
        .threads = calloc(process->threads.count + 1, sizeof *reading.threads),
        .last_call = NO_REGION,
        .finalize_ns = INT64_MAX,
        .stuck_ns = INT64_MAX,
    };
    struct event events[BATCH];

    reading.rank->start_ns = INT64_MAX;
    reading.rank->end_ns = INT64_MIN;
    reading.failed = !reading.sites || !reading.threads;
    add_segment(&reading, INT64_MIN, UNNAMED_GAP);
    reader->rewind(reader);
    for (size_t count; !reading.failed && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; i < count && !reading.failed; i++)
            if (events[i].time_ns < timelines->until_ns)
                take(&reading, &events[i]);
    reading.failed |= reader->out_of_memory;
    reader->rewind(reader);
    if (!reading.failed && reading.last_call != NO_REGION)
        keep_lane(&reading);
    __atomic_fetch_add(untimed, reading.untimed, __ATOMIC_RELAXED);

    for (size_t i = 0; reading.threads && i < process->threads.count; i++)
        ARRAY_FREE(reading.threads[i]);
    ARRAY_FREE(reading.lane.starts);
    ARRAY_FREE(reading.lane.regions);
    ARRAY_FREE(reading.busy_threads);
    map_free(&reading.gaps);
    free(reading.sites);
    free(reading.threads);
    return !reading.failed;
}
