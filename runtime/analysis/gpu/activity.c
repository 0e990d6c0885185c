#include "analysis/gpu/activity.h"

#include "analysis/gpu/collectives.h"
#include "analysis/gpu/kernel_name.h"
#include "base/hash.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH = 256
};

/* Damage can give a trace any time. Within this, differences cannot overflow. */
#define TIME_LIMIT_NS (INT64_C(1) << 61)

/* How well a slice says what the rank is doing, best first. */
enum role {
    ROLE_WORK,
    ROLE_ANNOTATION,
    ROLE_OPERATOR,
    ROLE_NONE
};

struct site_facts {
    enum role role;
    uint32_t region; /* NO_REGION until it is needed */
};

struct open_slice {
    int64_t start_ns;
    uint32_t site, thread, segment;
    enum role role;
};

typedef ARRAY(struct open_slice) open_slices;

struct track_state {
    open_slices stack;
    bool is_in_operator;
};

/* The pass over one rank's events. */
struct gpu_pass {
    struct timelines *timelines;
    const struct process *process;
    struct activity *activity;
    struct timeline timeline;
    ARRAY(struct site_facts) sites;
    ARRAY(struct track_state) tracks;
    open_slices by_role[ROLE_NONE];
    size_t active[GPU_NOT_WORK];
    uint32_t communication_region, idle_region, unrecorded_region;
    struct period judged;
    int64_t now_ns;
    int64_t cut_ns;            /* where the timeline has to end, since a rank stopped recording */
    bool starts_communicating; /* at `now_ns`, which therefore needs a segment of its own */
};

static enum role role_of(const struct site *site, enum gpu_class class)
{
    if (class != GPU_NOT_WORK)
        return class == GPU_COMMUNICATION ? ROLE_NONE : ROLE_WORK;
    switch (site->meaning.kind) {
    case KIND_PROFILER:
    case KIND_PROFILER_STEP:
    case KIND_GPU_ANNOTATION:
    case KIND_GPU_SYNC:
    case KIND_PYTHON_FUNCTION:
        return ROLE_NONE;
    case KIND_OPERATOR:
    case KIND_LAUNCH:
        return ROLE_OPERATOR;
    default:
        return ROLE_ANNOTATION;
    }
}

static bool start(struct gpu_pass *pass, struct kernel_patterns patterns)
{
    struct regions *regions = &pass->timelines->regions;

    for (size_t i = 0; i < pass->process->sites.count; i++) {
        const struct site *site = &pass->process->sites.items[i];
        enum gpu_class class = gpu_class_of(site, patterns);

        if (!ARRAY_PUSH(pass->activity->sites, (struct kernel_total){.class = class}) ||
            !ARRAY_PUSH(pass->sites, (struct site_facts){role_of(site, class), NO_REGION}))
            return false;
    }
    pass->communication_region = regions_add(regions, "GPU communication", REGION_COMMUNICATION);
    pass->idle_region = regions_add(regions, "GPU idle", REGION_WORK);
    pass->unrecorded_region = regions_add(regions, "the time before its trace begins", REGION_WORK);
    return pass->communication_region != NO_REGION && pass->idle_region != NO_REGION &&
           pass->unrecorded_region != NO_REGION &&
           ARRAY_EXTEND(pass->tracks, pass->process->threads.count) &&
           timeline_add_segment(&pass->timeline, INT64_MIN, pass->unrecorded_region);
}

static uint32_t region_of(struct gpu_pass *pass, uint32_t site)
{
    struct site_facts *facts = &pass->sites.items[site];

    if (UNLIKELY(facts->region == NO_REGION)) {
        const char *name = site_name(&pass->process->sites.items[site]);
        char text[sizeof(struct text) + 32];

        snprintf(text, sizeof text, "%s%s", short_kernel_name(name).text,
                 facts->role == ROLE_WORK ? "" : " (GPU idle)");
        facts->region = regions_add_shortened(&pass->timelines->regions, text, name);
    }
    return facts->region;
}

/* Communication that other work hides costs nothing, so that work is the region. */
static uint32_t current_region(struct gpu_pass *pass)
{
    bool communicates = pass->active[GPU_COMMUNICATION];

    for (enum role role = ROLE_WORK; role < (communicates ? ROLE_ANNOTATION : ROLE_NONE); role++)
        if (pass->by_role[role].count)
            return region_of(pass, pass->by_role[role].items[pass->by_role[role].count - 1].site);
    return communicates ? pass->communication_region : pass->idle_region;
}

static int64_t judged_time(const struct gpu_pass *pass, int64_t time_ns)
{
    return MAX(MIN(time_ns, pass->judged.to_ns), pass->judged.from_ns);
}

/* All events at `now_ns` have been taken, so what the GPU does from then on is known. */
static bool advance(struct gpu_pass *pass, int64_t time_ns)
{
    struct timeline *timeline = &pass->timeline;
    int64_t from_ns = pass->now_ns;
    unsigned set = 0;

    pass->now_ns = time_ns;
    if (from_ns == INT64_MIN)
        return true;
    for (int class = 0; class < GPU_NOT_WORK; class ++)
        set |= (unsigned)(pass->active[class] > 0) << class;
    pass->activity->times.set_ns[set] += judged_time(pass, time_ns) - judged_time(pass, from_ns);

    uint32_t region = current_region(pass);
    bool goes_on = !pass->starts_communicating &&
                   region == timeline->regions.items[timeline_last_segment(timeline)];

    pass->starts_communicating = false;
    return region != NO_REGION && (goes_on || timeline_add_segment(timeline, from_ns, region));
}

static enum gpu_class class_of(const struct gpu_pass *pass, uint32_t site)
{
    return site < pass->sites.count ? pass->activity->sites.items[site].class : GPU_NOT_WORK;
}

static bool begin(struct gpu_pass *pass, struct track_state *track, const struct event *event)
{
    struct gpu_times *times = &pass->activity->times;
    enum gpu_class class = class_of(pass, event->site);
    struct open_slice slice = {
        pass->now_ns, event->site, event->thread, (uint32_t)pass->timeline.regions.count,
        event->site < pass->sites.count ? pass->sites.items[event->site].role : ROLE_NONE};

    /* Of nested operators, the outermost is the one that the user called. */
    if (slice.role == ROLE_OPERATOR && track->is_in_operator)
        slice.role = ROLE_NONE;
    track->is_in_operator |= slice.role == ROLE_OPERATOR;
    pass->starts_communicating |= class == GPU_COMMUNICATION;
    if (class != GPU_NOT_WORK) {
        pass->active[class]++;
        if (!times->has_work)
            times->first_ns = times->last_ns = pass->now_ns;
        times->has_work = true;
    }
    return ARRAY_PUSH(track->stack, slice) &&
           (slice.role == ROLE_NONE || ARRAY_PUSH(pass->by_role[slice.role], slice));
}

static void remove_latest_of(open_slices *open, uint32_t thread)
{
    size_t at = --open->count;

    while (open->items[at].thread != thread)
        at--;
    memmove(open->items + at, open->items + at + 1, (open->count - at) * sizeof *open->items);
}

static bool add_part(struct gpu_pass *pass, const struct open_slice *slice, const struct event *end)
{
    const struct site *site = &pass->process->sites.items[slice->site];
    const struct comm *comm = process_comm(pass->process, end->comm);
    const struct details *details = event_details(end);
    const char *name = site_name(site);
    struct kernel_part part = {.start_ns = slice->start_ns,
                               .end_ns = pass->now_ns,
                               .site = slice->site,
                               .segment = slice->segment};

    /* Its partners may have stopped recording, so it is like one that never ended. */
    if (pass->now_ns >= pass->timelines->until_ns) {
        pass->cut_ns = MIN(pass->cut_ns, slice->start_ns);
        return true;
    }
    /* An operation that our plugin recorded names its communicator. */
    if (comm ? site->meaning.kind != KIND_ALL_TO_ALL || end->flags & EVENT_ESTIMATED
             : kernel_has_root_or_peer(name, details))
        return true;
    part.series = comm ? hash_add_text(comm->id, name) : kernel_series(name, details);
    part.is_known_collective = comm || kernel_is_collective(name, details);
    part.has_named_group = comm || series_has_named_group(part.series);
    return ARRAY_PUSH(pass->activity->parts, part);
}

static bool end(struct gpu_pass *pass, struct track_state *track, const struct event *event)
{
    struct open_slice slice = track->stack.items[--track->stack.count];
    enum gpu_class class = class_of(pass, slice.site);

    if (slice.role != ROLE_NONE)
        remove_latest_of(&pass->by_role[slice.role], slice.thread);
    track->is_in_operator &= slice.role != ROLE_OPERATOR;
    if (class == GPU_NOT_WORK)
        return true;
    struct kernel_total *total = &pass->activity->sites.items[slice.site];
    int64_t length_ns = judged_time(pass, pass->now_ns) - judged_time(pass, slice.start_ns);

    pass->active[class]--;
    pass->activity->times.last_ns = pass->now_ns;
    total->count += pass->now_ns >= pass->judged.from_ns && slice.start_ns < pass->judged.to_ns;
    total->total_ns = saturated_sum(total->total_ns, length_ns);
    total->max_ns = MAX(total->max_ns, length_ns);
    return class != GPU_COMMUNICATION || add_part(pass, &slice, event);
}

static bool take(struct gpu_pass *pass, const struct event *event)
{
    int64_t time_ns = MAX(MIN(event->time_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS);

    if ((event->kind != EVENT_BEGIN && event->kind != EVENT_END) ||
        event->thread >= pass->tracks.count)
        return true;
    enum track_role role = pass->process->threads.items[event->thread].role;
    struct track_state *track = &pass->tracks.items[event->thread];

    if (role == TRACK_ROLE_SAMPLES || role == TRACK_ROLE_SCHEDULING)
        return true;
    if (time_ns > pass->now_ns && !advance(pass, time_ns))
        return false;
    if (event->kind == EVENT_BEGIN)
        return begin(pass, track, event);
    return !track->stack.count || end(pass, track, event);
}

static int compare_parts(const void *left, const void *right)
{
    const struct kernel_part *a = left, *b = right;

    return COMPARE(a->series, b->series)
               ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

void activity_read(struct activity *activity, struct timelines *timelines, size_t rank_index,
                   const struct analysis_options *options)
{
    struct reader *reader = timelines->run->ranks.items[rank_index].reader;
    struct rank_timelines *rank = &timelines->ranks[rank_index];
    struct gpu_pass pass = {timelines,
                            &reader->process,
                            activity,
                            .judged = options->judged,
                            .now_ns = INT64_MIN,
                            .cut_ns = timelines->until_ns};
    struct event events[BATCH];
    bool ok = start(&pass, options->patterns);

    reader->rewind(reader);
    for (size_t count; ok && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; ok && i < count; i++)
            ok = take(&pass, &events[i]);
    ok = mail_check(timelines->mail, ok && !reader->out_of_memory);
    reader->rewind(reader);
    if (activity->parts.count)
        qsort(activity->parts.items, activity->parts.count, sizeof(struct kernel_part),
              compare_parts);
    if (ok && activity->times.has_work) {
        rank->end_ns = MIN(activity->times.last_ns, pass.cut_ns);
        rank->start_ns = MIN(activity->times.first_ns, rank->end_ns);
        timelines_keep(timelines, rank, &pass.timeline, "the end of the run");
    }
    activity->times.first_ns = judged_time(&pass, activity->times.first_ns);
    activity->times.last_ns = judged_time(&pass, activity->times.last_ns);

    for (size_t i = 0; i < pass.tracks.count; i++)
        ARRAY_FREE(pass.tracks.items[i].stack);
    for (int role = 0; role < ROLE_NONE; role++)
        ARRAY_FREE(pass.by_role[role]);
    ARRAY_FREE(pass.tracks);
    ARRAY_FREE(pass.sites);
    timeline_free(&pass.timeline);
}

void activity_free(struct activity *activity)
{
    ARRAY_FREE(activity->sites);
    ARRAY_FREE(activity->parts);
}

int64_t gpu_time_ns(const struct gpu_times *times, unsigned set)
{
    int64_t total_ns = 0;

    for (unsigned active = 1; active < CLASS_SETS; active++)
        total_ns += (active & set) == set ? times->set_ns[active] : 0;
    return total_ns;
}
