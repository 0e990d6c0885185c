#include "analysis/gpu/activity.h"

#include "analysis/gpu/blocking.h"
#include "analysis/gpu/kernel_name.h"
#include "base/hash.h"
#include "trace/model/names.h"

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
    uint32_t region;               /* NO_REGION until it is needed */
    bool is_of_gloo, communicates; /* the second is for operators */
};

struct open_slice {
    int64_t start_ns;
    uint32_t site, thread;
    uint32_t part; /* its index, if it has one */
    enum role role;
};

typedef ARRAY(struct open_slice) open_slices;

struct track_state {
    open_slices stack;
    bool is_in_operator;
    bool has_just_begun; /* its innermost slice has no other in it */
    bool communicates;   /* it has started an operation */
};

/* The pass over one rank's events. */
struct gpu_pass {
    struct timelines *timelines;
    const struct process *process;
    struct activity *activity;
    struct surroundings surroundings;
    bool has_gpu;
    ARRAY(struct site_facts) sites;
    ARRAY(struct track_state) tracks;
    open_slices by_role[ROLE_NONE];
    size_t active[GPU_NOT_WORK];
    struct period judged;
    int64_t now_ns;
    int64_t cut_ns; /* where the timeline has to end, since a rank stopped recording */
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
        bool is_of_gloo = class == GPU_NOT_WORK && is_gloo_operation(site_name(site));
        struct site_facts facts = {is_of_gloo ? ROLE_NONE : role_of(site, class), NO_REGION,
                                   is_of_gloo, is_communicating_operator(site_name(site))};

        if (!ARRAY_PUSH(pass->activity->sites, (struct kernel_total){.class = class}) ||
            !ARRAY_PUSH(pass->sites, facts))
            return false;
    }
    pass->activity->idle_region = regions_add(
        regions, pass->has_gpu ? "GPU idle" : "the time outside all spans", REGION_WORK);
    return pass->activity->idle_region != NO_REGION &&
           ARRAY_EXTEND(pass->tracks, pass->process->threads.count);
}

static uint32_t region_of(struct gpu_pass *pass, uint32_t site)
{
    struct site_facts *facts = &pass->sites.items[site];

    if (UNLIKELY(facts->region == NO_REGION)) {
        const char *name = site_name(&pass->process->sites.items[site]);
        char text[sizeof(struct text) + 256];

        snprintf(text, sizeof text, "%.200s%s",
                 facts->role == ROLE_WORK ? short_kernel_name(name).text : name,
                 facts->role == ROLE_WORK || !pass->has_gpu ? "" : " (GPU idle)");
        facts->region = regions_add_shortened(&pass->timelines->regions, text, name);
    }
    return facts->region;
}

static uint32_t current_region(struct gpu_pass *pass)
{
    for (enum role role = ROLE_WORK; role < ROLE_NONE; role++)
        if (pass->by_role[role].count)
            return region_of(pass, pass->by_role[role].items[pass->by_role[role].count - 1].site);
    return pass->activity->idle_region;
}

static int64_t judged_time(const struct gpu_pass *pass, int64_t time_ns)
{
    return MAX(MIN(time_ns, pass->judged.to_ns), pass->judged.from_ns);
}

static bool note_cpu_work(struct gpu_pass *pass, struct period period)
{
    period_list *work = &pass->surroundings.cpu_work;

    if (!pass->by_role[ROLE_ANNOTATION].count && !pass->by_role[ROLE_OPERATOR].count)
        return true;
    if (!work->count || work->items[work->count - 1].to_ns < period.from_ns)
        return ARRAY_PUSH(*work, period);
    work->items[work->count - 1].to_ns = period.to_ns;
    return true;
}

/* All events at `now_ns` have been taken, so what the GPU does from then on is known. */
static bool advance(struct gpu_pass *pass, int64_t time_ns)
{
    struct activity *activity = pass->activity;
    int64_t from_ns = pass->now_ns;
    unsigned set = 0;

    activity->captured.to_ns = pass->now_ns = time_ns;
    if (from_ns == INT64_MIN) {
        activity->captured.from_ns = time_ns;
        return true;
    }
    for (int class = 0; class < GPU_NOT_WORK; class ++)
        set |= (unsigned)(pass->active[class] > 0) << class;
    pass->activity->times.set_ns[set] += judged_time(pass, time_ns) - judged_time(pass, from_ns);

    uint32_t region = current_region(pass);
    bool goes_on = activity->doings.count &&
                   region == activity->doings.items[activity->doings.count - 1].region;

    return region != NO_REGION && note_cpu_work(pass, (struct period){from_ns, time_ns}) &&
           (goes_on || ARRAY_PUSH(activity->doings, (struct doing){from_ns, region}));
}

static enum gpu_class class_of(const struct gpu_pass *pass, uint32_t site)
{
    return site < pass->sites.count ? pass->activity->sites.items[site].class : GPU_NOT_WORK;
}

static struct site_facts facts_of(const struct gpu_pass *pass, uint32_t site)
{
    return site < pass->sites.count ? pass->sites.items[site]
                                    : (struct site_facts){.role = ROLE_NONE};
}

static const struct site *site_of(const struct gpu_pass *pass, uint32_t site)
{
    return site < pass->sites.count ? &pass->process->sites.items[site] : NULL;
}

static bool note_cpu_moment(struct gpu_pass *pass, struct track_state *track,
                            struct site_facts facts)
{
    track->communicates |= facts.communicates;
    return !track->communicates || facts.is_of_gloo ||
           ARRAY_PUSH(pass->surroundings.cpu_moments, pass->now_ns);
}

static bool note_step(struct gpu_pass *pass, const struct site *site)
{
    int64_t number = site_meaning(site).kind == KIND_PROFILER_STEP
                         ? profiler_step_number(site_name(site))
                         : UNKNOWN;

    return number == UNKNOWN ||
           ARRAY_PUSH(pass->activity->steps, (struct profiled_step){number, pass->now_ns, UNKNOWN});
}

static bool begin(struct gpu_pass *pass, struct track_state *track, const struct event *event)
{
    struct activity *activity = pass->activity;
    struct gpu_times *times = &activity->times;
    enum gpu_class class = class_of(pass, event->site);
    struct site_facts facts = facts_of(pass, event->site);
    struct open_slice slice = {pass->now_ns, event->site, event->thread,
                               (uint32_t)activity->parts.count, facts.role};
    struct profiled_part part = {.facts.peer = UNKNOWN,
                                 .start_ns = pass->now_ns,
                                 .end_ns = INT64_MAX,
                                 .site = event->site,
                                 .lane = facts.is_of_gloo ? 0 : event->thread};

    /* Of nested operators, the outermost is the one that the user called. */
    if (slice.role == ROLE_OPERATOR && track->is_in_operator)
        slice.role = ROLE_NONE;
    track->is_in_operator |= slice.role == ROLE_OPERATOR;
    track->has_just_begun = true;
    if (class != GPU_NOT_WORK) {
        pass->active[class]++;
        if (!times->has_work)
            times->first_ns = times->last_ns = pass->now_ns;
        times->has_work = true;
    }
    return ARRAY_PUSH(track->stack, slice) &&
           (slice.role == ROLE_NONE || ARRAY_PUSH(pass->by_role[slice.role], slice)) &&
           ((class != GPU_COMMUNICATION && !facts.is_of_gloo) ||
            ARRAY_PUSH(activity->parts, part)) &&
           (class != GPU_NOT_WORK ? ARRAY_PUSH(pass->surroundings.gpu_starts, pass->now_ns)
                                  : note_cpu_moment(pass, track, facts) &&
                                        note_step(pass, site_of(pass, event->site)));
}

static void remove_latest_of(open_slices *open, uint32_t thread)
{
    size_t at = --open->count;

    while (open->items[at].thread != thread)
        at--;
    memmove(open->items + at, open->items + at + 1, (open->count - at) * sizeof *open->items);
}

/* An operation that our plugin recorded names its communicator. */
static struct operation_facts facts_of_record(const struct site *site, const struct comm *comm)
{
    return (struct operation_facts){hash_add_text(comm->id, site_name(site)), UNKNOWN, UNKNOWN,
                                    OPERATION_COLLECTIVE, .has_named_group = true};
}

static void end_part(struct gpu_pass *pass, const struct open_slice *slice, const struct event *end)
{
    struct profiled_part *part = &pass->activity->parts.items[slice->part];
    const struct site *site = site_of(pass, slice->site);
    const struct comm *comm = process_comm(pass->process, end->comm);
    int32_t peer = part->facts.peer;

    /* Its partners may have stopped recording, so it is like one that never ended. */
    if (pass->now_ns >= pass->timelines->until_ns) {
        pass->cut_ns = MIN(pass->cut_ns, slice->start_ns);
        return;
    }
    if (comm && (site->meaning.kind != KIND_ALL_TO_ALL || end->flags & EVENT_ESTIMATED))
        return;
    part->facts = comm ? facts_of_record(site, comm)
                  : facts_of(pass, slice->site).is_of_gloo
                      ? operation_of_gloo(site_name(site), event_details(end))
                      : operation_of_kernel(site_name(site), event_details(end));
    part->facts.peer = MAX(part->facts.peer, peer);
    part->end_ns = pass->now_ns;
}

static int64_t correlation_of(const struct event *end)
{
    return details_integer(event_details(end), "correlation", UNKNOWN);
}

static bool end_on_cpu(struct gpu_pass *pass, const struct open_slice *slice,
                       const struct event *end)
{
    struct activity *activity = pass->activity;
    const struct site *site = site_of(pass, slice->site);
    struct profiled_step *step =
        activity->steps.count ? &activity->steps.items[activity->steps.count - 1] : NULL;

    if (facts_of(pass, slice->site).is_of_gloo)
        end_part(pass, slice, end);
    /* Gloo's slice begins within the operator, which names the peer. */
    if (facts_of(pass, slice->site).communicates && slice->part + 1 == activity->parts.count &&
        facts_of(pass, activity->parts.items[slice->part].site).is_of_gloo)
        activity->parts.items[slice->part].facts.peer =
            peer_of_operator(site_name(site), event_details(end));
    if (site_meaning(site).kind != KIND_LAUNCH)
        return true;
    if (step && step->first_correlation == UNKNOWN && slice->start_ns >= step->start_ns)
        step->first_correlation = correlation_of(end);
    return pass->now_ns - slice->start_ns <= STAMP_ERROR_NS ||
           ARRAY_PUSH(pass->surroundings.runtime_calls,
                      (struct period){slice->start_ns, pass->now_ns});
}

static bool end(struct gpu_pass *pass, struct track_state *track, const struct event *event)
{
    struct open_slice slice = track->stack.items[--track->stack.count];
    enum gpu_class class = class_of(pass, slice.site);
    bool is_innermost = track->has_just_begun;

    track->has_just_begun = false;
    if (slice.role != ROLE_NONE)
        remove_latest_of(&pass->by_role[slice.role], slice.thread);
    track->is_in_operator &= slice.role != ROLE_OPERATOR;
    if (class == GPU_NOT_WORK)
        return note_cpu_moment(pass, track, facts_of(pass, slice.site)) &&
               end_on_cpu(pass, &slice, event);
    struct kernel_total *total = &pass->activity->sites.items[slice.site];
    int64_t length_ns = judged_time(pass, pass->now_ns) - judged_time(pass, slice.start_ns);

    pass->active[class]--;
    pass->activity->times.last_ns = pass->now_ns;
    total->count += pass->now_ns >= pass->judged.from_ns && slice.start_ns < pass->judged.to_ns;
    total->total_ns = saturated_sum(total->total_ns, length_ns);
    total->max_ns = MAX(total->max_ns, length_ns);
    if (class == GPU_COMMUNICATION)
        end_part(pass, &slice, event);
    /* A CUDA span around others may be around communication too. */
    return class == GPU_COMMUNICATION || !is_innermost ||
           ARRAY_PUSH(pass->surroundings.work, (struct gpu_work){{slice.start_ns, pass->now_ns},
                                                                 correlation_of(event),
                                                                 slice.thread});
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

/* The CPU runs ahead of its GPU, and further on some ranks than on others. */
static void move_steps_to_gpu(struct activity *activity, const struct surroundings *surroundings)
{
    const struct gpu_work *work = surroundings->work.items;
    size_t next = 0;

    for (struct profiled_step *step = activity->steps.items;
         step < activity->steps.items + activity->steps.count; step++) {
        if (step->first_correlation == UNKNOWN)
            continue;
        while (next < surroundings->work.count && work[next].correlation < step->first_correlation)
            next++;
        if (next && next < surroundings->work.count)
            step->start_ns =
                MAX(step->start_ns, MIN(work[next - 1].period.to_ns, work[next].period.from_ns));
    }
}

static bool finish(struct gpu_pass *pass)
{
    struct activity *activity = pass->activity;

    activity->rank = pass->process->rank;
    activity->parts.count = parts_put_in_order(activity->parts.items, activity->parts.count);
    if (!blocking_find(activity->parts.items, activity->parts.count, &pass->surroundings,
                       pass->tracks.count))
        return false;
    move_steps_to_gpu(activity, &pass->surroundings);
    activity->is_active = activity->times.has_work || activity->parts.count;
    activity->captured.to_ns =
        MAX(MIN(activity->captured.to_ns, pass->cut_ns), activity->captured.from_ns);
    activity->active = activity->captured;
    if (activity->times.has_work) {
        activity->active.to_ns = MIN(activity->times.last_ns, activity->captured.to_ns);
        activity->active.from_ns = MIN(activity->times.first_ns, activity->active.to_ns);
    }
    return true;
}

bool is_profiled(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (is_gloo_operation(site_name(&process->sites.items[i])))
            return true;
    return gpu_has_work(process);
}

void activity_read(struct activity *activity, struct timelines *timelines, size_t rank_index,
                   const struct analysis_options *options)
{
    struct reader *reader = timelines->run->ranks.items[rank_index].reader;
    struct gpu_pass pass = {timelines,
                            &reader->process,
                            activity,
                            .has_gpu = gpu_has_work(&reader->process),
                            .judged = options->judged,
                            .now_ns = INT64_MIN,
                            .cut_ns = timelines->until_ns};
    struct event events[BATCH];
    bool ok = start(&pass, options->patterns);

    reader->rewind(reader);
    for (size_t count; ok && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; ok && i < count; i++)
            ok = take(&pass, &events[i]);
    mail_check(timelines->mail, ok && !reader->out_of_memory && finish(&pass));
    reader->rewind(reader);
    activity->times.first_ns = judged_time(&pass, activity->times.first_ns);
    activity->times.last_ns = judged_time(&pass, activity->times.last_ns);

    for (size_t i = 0; i < pass.tracks.count; i++)
        ARRAY_FREE(pass.tracks.items[i].stack);
    for (int role = 0; role < ROLE_NONE; role++)
        ARRAY_FREE(pass.by_role[role]);
    ARRAY_FREE(pass.tracks);
    ARRAY_FREE(pass.sites);
    surroundings_free(&pass.surroundings);
}

void activity_free(struct activity *activity)
{
    ARRAY_FREE(activity->sites);
    ARRAY_FREE(activity->doings);
    ARRAY_FREE(activity->parts);
    ARRAY_FREE(activity->steps);
}

int64_t gpu_time_ns(const struct gpu_times *times, unsigned set)
{
    int64_t total_ns = 0;

    for (unsigned active = 1; active < CLASS_SETS; active++)
        total_ns += (active & set) == set ? times->set_ns[active] : 0;
    return total_ns;
}
