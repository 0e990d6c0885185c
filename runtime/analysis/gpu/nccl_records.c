#include "analysis/gpu/nccl_records.h"

#include "base/hash.h"
#include "trace/model/nccl_functions.h"

enum {
    BATCH = 256,
    /* Operations that begin this close together are a group, and share a segment. */
    GROUP_NS = 2000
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
    const struct site *site;
    enum site_role role;
    uint32_t region;
    uint64_t name_hash;
};

struct open_slice {
    struct site_facts *facts;
    int64_t begin_ns;
    uint32_t segment;
    uint64_t flow; /* of its message, or 0 */
    bool sends;
};

typedef ARRAY(struct open_slice) open_slices;

/* The pass over one rank's events. */
struct nccl_pass {
    struct timelines *timelines;
    struct mail *mail;
    const struct process *process;
    struct rank_timelines *rank;
    struct timeline timeline;
    struct site_facts *sites;
    open_slices *threads;
    ARRAY(uint32_t) busy_threads; /* those with a slice open that is no operation */
    size_t open_operations;
    struct nccl_counts counts;
    const struct site *last_call;
    uint32_t last_call_segment;
    /* The rank's work ends at MPI_Finalize, or in an operation that it never gets past. */
    int64_t finalize_ns, stuck_ns;
};

static enum site_role role_of(struct meaning meaning, const struct thread *thread)
{
    if (thread->kind == TRACK_NAMED && meaning.library == LIBRARY_NCCL)
        return SITE_OPERATION;
    if (thread->kind == TRACK_NAMED && kind_is_gpu_work(meaning.kind))
        return SITE_ON_GPU;
    if (thread->kind != TRACK_THREAD || meaning.kind == KIND_FLOW || meaning.kind == KIND_OWN_WORK)
        return SITE_IGNORED;
    return meaning.kind == KIND_FINALIZE ? SITE_FINALIZE : SITE_ON_HOST;
}

/* A site may be used both on threads and on tracks, and then has two sets of facts. */
static struct site_facts *learn_site(struct nccl_pass *pass, const struct event *event)
{
    const struct process *process = pass->process;
    const struct thread *thread = &process->threads.items[event->thread];
    size_t index = MIN(event->site, process->sites.count);
    struct site_facts *facts = &pass->sites[index * TRACK_KIND_COUNT + thread->kind];

    if (LIKELY(facts->role))
        return facts;
    const struct site *site = index < process->sites.count ? &process->sites.items[index] : NULL;

    *facts = (struct site_facts){site, role_of(site_meaning(site), thread), 0,
                                 hash_add_text(0, site_name(site))};
    if (facts->role != SITE_IGNORED)
        facts->region =
            regions_add(&pass->timelines->regions, site_name(site),
                        facts->role == SITE_OPERATION ? REGION_COMMUNICATION : REGION_WORK);
    mail_check(pass->mail, facts->region != NO_REGION);
    return facts;
}

/* What the GPU is known to do counts before what the host does, and an older thread before a newer.
 */
static uint32_t current_region(const struct nccl_pass *pass)
{
    uint32_t region = UNNAMED_GAP, oldest = UINT32_MAX;

    for (size_t i = pass->busy_threads.count; i--;) {
        uint32_t thread = pass->busy_threads.items[i];
        const open_slices *open = &pass->threads[thread];

        for (size_t depth = open->count; depth--;) {
            const struct site_facts *facts = open->items[depth].facts;

            if (facts->role == SITE_ON_GPU)
                return facts->region;
            if (facts->role == SITE_ON_HOST && thread < oldest) {
                oldest = thread;
                region = facts->region;
                break;
            }
        }
    }
    return region;
}

static void follow_spans(struct nccl_pass *pass, int64_t time_ns)
{
    struct timeline *timeline = &pass->timeline;
    uint32_t region = current_region(pass);

    if (!pass->open_operations &&
        region != timeline->regions.items[timeline_last_segment(timeline)])
        mail_check(pass->mail, timeline_add_segment(timeline, time_ns, region));
}

/* A span on the GPU that encloses operations, as a whole step does, says nothing of who was late.
 */
static void ignore_enclosing_gpu_spans(struct nccl_pass *pass, int64_t time_ns)
{
    for (size_t i = 0; i < pass->busy_threads.count; i++) {
        const open_slices *open = &pass->threads[pass->busy_threads.items[i]];

        for (const struct open_slice *slice = open->items; slice < open->items + open->count;
             slice++)
            if (slice->facts->role == SITE_ON_GPU && slice->begin_ns < time_ns)
                slice->facts->role = SITE_IGNORED;
    }
}

/* Returns its segment. */
static uint32_t begin_operation(struct nccl_pass *pass, const struct site_facts *facts,
                                int64_t time_ns)
{
    struct timeline *timeline = &pass->timeline;

    if (pass->open_operations++ &&
        time_ns - timeline->starts.items[pass->last_call_segment] <= GROUP_NS)
        return pass->last_call_segment;
    timelines_name_gaps(pass->timelines, timeline, pass->last_call_segment, pass->last_call,
                        facts->site, &(struct recent_gap){0});
    pass->last_call = facts->site;
    mail_check(pass->mail, timeline_add_segment(timeline, time_ns, facts->region));
    return pass->last_call_segment = timeline_last_segment(timeline);
}

static void take_begin(struct nccl_pass *pass, const struct event *begin)
{
    open_slices *open = &pass->threads[begin->thread];
    struct open_slice slice = {.facts = learn_site(pass, begin), .begin_ns = begin->time_ns};

    pass->stuck_ns = INT64_MAX;
    if (slice.facts->role == SITE_FINALIZE)
        pass->finalize_ns = MIN(pass->finalize_ns, begin->time_ns);
    if (slice.facts->role == SITE_OPERATION)
        slice.segment = begin_operation(pass, slice.facts, begin->time_ns);
    if (!ARRAY_PUSH(*open, slice) || (open->count == 1 && slice.facts->role != SITE_OPERATION &&
                                      !ARRAY_PUSH(pass->busy_threads, begin->thread)))
        mail_check(pass->mail, false);
    else if (slice.facts->role != SITE_IGNORED)
        follow_spans(pass, begin->time_ns);
}

static void add_part(struct nccl_pass *pass, const struct event *end, uint64_t series_id,
                     struct dependency dependency)
{
    const struct comm *comm = process_comm(pass->process, end->comm);
    bool is_message = dependency.state <= WAIT_LATE_RECEIVER;

    dependency.series =
        (is_message ? timelines_add_series(pass->timelines,
                                           (struct series){series_id, comm->id, .size = 2})
                    : timelines_add_series_of(pass->timelines, pass->process, comm, series_id)) &
        SERIES_MASK;
    mail_check(pass->mail, timeline_add_operation(&pass->timeline, dependency,
                                                  (struct operation){end->time_ns}));
}

/* NCCL passes data from member to member, so any one can hold up all. But a member of a broadcast
 * or a reduction that had ended before the last one came has waited at most for the root. */
static void add_collective(struct nccl_pass *pass, const struct open_slice *slice,
                           const struct event *end, uint32_t ordinal)
{
    enum site_kind kind = site_meaning(slice->facts->site).kind;
    /* NCCL numbers the calls of each function apart. */
    uint64_t id = hash_add(slice->facts->name_hash, process_comm(pass->process, end->comm)->id);
    struct dependency dependency = {
        .segment = slice->segment & SEGMENT_MASK,
        .state = kind == KIND_ALL_TO_ALL   ? WAIT_ALL_TO_ALL
                 : kind == KIND_ONE_TO_ALL ? WAIT_LATE_BROADCAST
                                           : WAIT_EARLY_REDUCE,
        .synchronises = kind == KIND_ALL_TO_ALL,
        .is_joint = true,
        .is_awaited = true,
        .part = {.ordinal = ordinal, .may_end_first = kind != KIND_ALL_TO_ALL}};

    add_part(pass, end, id, dependency);
    if (kind == KIND_ONE_TO_ALL) {
        dependency.is_joint = false;
        dependency.is_awaited = end->peer == pass->process->rank;
        dependency.part.may_end_first = false;
        add_part(pass, end, hash_add(id, 1), dependency);
    }
}

/* A message is a collective of two, which its arrow names. */
static void add_message(struct nccl_pass *pass, const struct open_slice *slice,
                        const struct event *end)
{
    add_part(pass, end,
             hash_add(hash_add(0, slice->flow >> 32), process_comm(pass->process, end->comm)->id),
             (struct dependency){
                 .segment = slice->segment & SEGMENT_MASK,
                 .state = slice->sends ? WAIT_LATE_RECEIVER : WAIT_LATE_SENDER,
                 .is_joint = true,
                 .is_awaited = true,
                 .part = {.ordinal = (uint32_t)slice->flow, .may_end_first = slice->sends}});
}

static void end_operation(struct nccl_pass *pass, const struct open_slice *slice,
                          const struct event *end)
{
    enum site_kind kind = site_meaning(slice->facts->site).kind;
    bool is_collective = kind >= KIND_ALL_TO_ALL && kind <= KIND_ALL_TO_ONE;
    struct detail sequence;

    if (end->flags & EVENT_ESTIMATED) {
        /* A message to the rank itself never has a time. */
        pass->counts.untimed += is_collective || end->peer != pass->process->rank;
        return;
    }
    pass->counts.timed++;
    if (!process_comm(pass->process, end->comm))
        return;
    if (is_collective && details_find(event_details(end), "sequence", &sequence) &&
        sequence.type == DETAIL_INTEGER)
        add_collective(pass, slice, end, (uint32_t)sequence.integer);
    else if (slice->flow)
        add_message(pass, slice, end);
}

static void forget_busy_thread(struct nccl_pass *pass, uint32_t thread)
{
    uint32_t *busy = pass->busy_threads.items;
    size_t kept = 0;

    for (size_t i = 0; i < pass->busy_threads.count; i++)
        if (busy[i] != thread)
            busy[kept++] = busy[i];
    pass->busy_threads.count = kept;
}

static void take_end(struct nccl_pass *pass, const struct event *end)
{
    open_slices *open = &pass->threads[end->thread];

    if (!open->count)
        return;
    const struct open_slice *slice = &open->items[--open->count];
    if (!open->count)
        forget_busy_thread(pass, end->thread);
    if (slice->facts->role == SITE_OPERATION) {
        pass->open_operations--;
        end_operation(pass, slice, end);
        ignore_enclosing_gpu_spans(pass, slice->begin_ns);
        if (end->flags & EVENT_UNFINISHED && !pass->process->finished)
            pass->stuck_ns = MIN(pass->stuck_ns, slice->begin_ns);
    }
    follow_spans(pass, end->time_ns);
}

static void take(struct nccl_pass *pass, const struct event *event)
{
    open_slices *open = &pass->threads[event->thread];
    const struct process *process = pass->process;
    bool is_message = event->kind == EVENT_SEND ||
                      (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW);

    if (event->kind == EVENT_BEGIN) {
        take_begin(pass, event);
    } else if (event->kind == EVENT_END) {
        take_end(pass, event);
    } else if (is_message && open->count) {
        open->items[open->count - 1].flow = event->flow;
        open->items[open->count - 1].sends = event->kind == EVENT_SEND;
    }
    /* The ranks are under way once they have made a communicator together. */
    if (pass->rank->start_ns == INT64_MAX &&
        (pass->open_operations ||
         (event->kind == EVENT_INSTANT && event->site < process->sites.count &&
          site_is_nccl(&process->sites.items[event->site]))))
        pass->rank->start_ns = event->time_ns;
    pass->rank->end_ns = MAX(pass->rank->end_ns, event->time_ns);
}

static void keep_timeline(struct nccl_pass *pass)
{
    struct rank_timelines *rank = pass->rank;
    struct timeline *timeline = &pass->timeline;

    rank->reaches_finalize = pass->finalize_ns != INT64_MAX;
    if (pass->open_operations)
        pass->stuck_ns = MIN(pass->stuck_ns, timeline->starts.items[pass->last_call_segment]);
    if (!pass->process->finished && !pass->process->outcome.dropped)
        rank->end_ns = MAX(rank->end_ns, pass->timelines->last_event_ns);
    rank->end_ns = MIN(rank->end_ns, MIN(pass->finalize_ns, pass->stuck_ns));
    rank->start_ns = MIN(rank->start_ns, rank->end_ns);
    timelines_name_gaps(pass->timelines, timeline, pass->last_call_segment, pass->last_call, NULL,
                        &(struct recent_gap){0});
    timelines_keep(pass->timelines, rank, timeline, "the end of the run");
}

static void read_events(struct nccl_pass *pass, struct reader *reader)
{
    const struct mail *mail = pass->mail;
    struct event events[BATCH];

    reader->rewind(reader);
    for (size_t count; !mail->failed_here && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; i < count && !mail->failed_here; i++)
            if (events[i].time_ns < pass->timelines->until_ns)
                take(pass, &events[i]);
    mail_check(pass->mail, !reader->out_of_memory);
    reader->rewind(reader);
    if (!mail->failed_here && pass->last_call)
        keep_timeline(pass);
}

static struct nccl_counts read_rank(struct timelines *timelines, size_t index)
{
    struct reader *reader = timelines->run->ranks.items[index].reader;
    const struct process *process = &reader->process;
    struct nccl_pass pass = {
        .timelines = timelines,
        .mail = timelines->mail,
        .process = process,
        .rank = &timelines->ranks[index],
        .sites = calloc((process->sites.count + 1) * TRACK_KIND_COUNT, sizeof *pass.sites),
        .threads = calloc(process->threads.count + 1, sizeof *pass.threads),
        .finalize_ns = INT64_MAX,
        .stuck_ns = INT64_MAX,
    };
    struct detail reason;

    if (mail_check(pass.mail, pass.sites && pass.threads &&
                                  timeline_add_segment(&pass.timeline, INT64_MIN, UNNAMED_GAP)))
        read_events(&pass, reader);
    pass.counts.ranks_without_times =
        pass.counts.untimed && !pass.counts.timed &&
        details_find(details_in(&process->metadata), NCCL_NO_TIMES_KEY, &reason);

    for (size_t i = 0; pass.threads && i < process->threads.count; i++)
        ARRAY_FREE(pass.threads[i]);
    timeline_free(&pass.timeline);
    ARRAY_FREE(pass.busy_threads);
    free(pass.sites);
    free(pass.threads);
    return pass.counts;
}

bool nccl_records_read(struct timelines *timelines, struct nccl_counts *counts)
{
    const struct run *run = timelines->run;
    int64_t has_nccl = 0, sums[3] = {0};

    for (size_t i = 0; i < run->ranks.count && !has_nccl; i++)
        has_nccl = process_has_nccl(run->ranks.items[i].process);
    if (!mail_maximum(timelines->mail, &has_nccl, 1))
        return false;
    for (size_t i = 0; has_nccl && i < run->ranks.count && !timelines->mail->failed_here; i++) {
        struct nccl_counts own = read_rank(timelines, i);

        sums[0] += own.timed;
        sums[1] += own.untimed;
        sums[2] += own.ranks_without_times;
    }
    if (!mail_sum(timelines->mail, sums, COUNT_OF(sums)))
        return false;
    *counts = (struct nccl_counts){sums[0], sums[1], sums[2]};
    return timelines_join(timelines, EXTENT_OF_A_JOB);
}
