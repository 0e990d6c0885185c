#include "analysis/activity.h"

#include "analysis/collectives.h"
#include "analysis/run.h"
#include "base/compiler.h"
#include "base/hash.h"
#include "trace/model/nccl_functions.h"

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

struct open_slice {
    int64_t start_ns;
    uint32_t site, thread;
    enum role role;
};

typedef ARRAY(struct open_slice) open_slices;

struct lane {
    open_slices stack;
    bool is_in_operator;
};

struct sweep {
    struct activity *activity;
    const struct process *process;
    const char *const *patterns;
    size_t pattern_count;
    ARRAY(enum role) roles; /* by site */
    ARRAY(struct lane) lanes;
    open_slices by_role[ROLE_NONE];
    size_t active[GPU_NOT_WORK];
    int64_t now_ns;
};

static bool is_one_of(const char *text, const char *const *list)
{
    while (*list && strcmp(text, *list) != 0)
        list++;
    return *list;
}

static enum role role_of(const struct site *site, enum gpu_class class)
{
    static const char *const silent[] = {
        "Trace", "gpu_user_annotation", "cuda_sync", "python_function", "overhead", NULL};
    static const char *const operators[] = {"cpu_op",      "Operator", "cuda_runtime",
                                            "cuda_driver", "Runtime",  NULL};

    if (class != GPU_NOT_WORK)
        return class == GPU_COMMUNICATION ? ROLE_NONE : ROLE_WORK;
    if (is_one_of(site_category(site), silent) ||
        !strncmp(site_name(site), "ProfilerStep#", strlen("ProfilerStep#")))
        return ROLE_NONE;
    return is_one_of(site_category(site), operators) ? ROLE_OPERATOR : ROLE_ANNOTATION;
}

static bool learn_sites(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->process->sites.count; i++) {
        const struct site *site = &sweep->process->sites.items[i];
        struct gpu_site known = {.name_hash = hash_add_text(0, site_name(site)),
                                 .class =
                                     gpu_classify(site, sweep->patterns, sweep->pattern_count)};

        if (!ARRAY_PUSH(sweep->activity->sites, known) ||
            !ARRAY_PUSH(sweep->roles, role_of(site, known.class)))
            return false;
    }
    return true;
}

static struct stretch current_stretch(const struct sweep *sweep)
{
    bool communicates = sweep->active[GPU_COMMUNICATION];

    for (enum role role = ROLE_WORK; role < (communicates ? ROLE_ANNOTATION : ROLE_NONE); role++) {
        const open_slices *open = &sweep->by_role[role];

        if (open->count)
            return (struct stretch){sweep->now_ns, open->items[open->count - 1].site,
                                    role == ROLE_WORK ? STRETCH_WORK : STRETCH_IDLE_IN_SPAN};
    }
    return (struct stretch){sweep->now_ns, 0, communicates ? STRETCH_COMMUNICATION : STRETCH_IDLE};
}

static bool advance(struct sweep *sweep, int64_t time_ns)
{
    struct activity *activity = sweep->activity;
    struct stretch now = current_stretch(sweep);
    unsigned set = 0;

    if (sweep->now_ns == INT64_MIN) {
        sweep->now_ns = time_ns;
        return ARRAY_PUSH(activity->stretches, (struct stretch){INT64_MIN, 0, STRETCH_UNRECORDED});
    }
    for (int class = 0; class < GPU_NOT_WORK; class ++)
        set |= (unsigned)(sweep->active[class] > 0) << class;
    activity->set_ns[set] += time_ns - sweep->now_ns;
    sweep->now_ns = time_ns;

    const struct stretch *last = &activity->stretches.items[activity->stretches.count - 1];
    return (last->kind == now.kind && last->site == now.site) ||
           ARRAY_PUSH(activity->stretches, now);
}

static enum gpu_class class_of(const struct sweep *sweep, uint32_t site)
{
    return site < sweep->roles.count ? sweep->activity->sites.items[site].class : GPU_NOT_WORK;
}

static bool begin(struct sweep *sweep, struct lane *lane, const struct event *event)
{
    struct activity *activity = sweep->activity;
    enum gpu_class class = class_of(sweep, event->site);
    struct open_slice slice = {sweep->now_ns, event->site, event->thread,
                               event->site < sweep->roles.count ? sweep->roles.items[event->site]
                                                                : ROLE_NONE};

    /* Of nested operators, the outermost is the one that the user called. */
    if (slice.role == ROLE_OPERATOR && lane->is_in_operator)
        slice.role = ROLE_NONE;
    lane->is_in_operator |= slice.role == ROLE_OPERATOR;
    if (class != GPU_NOT_WORK) {
        sweep->active[class]++;
        if (!activity->has_work)
            activity->first_ns = activity->last_ns = sweep->now_ns;
        activity->has_work = true;
    }
    return ARRAY_PUSH(lane->stack, slice) &&
           (slice.role == ROLE_NONE || ARRAY_PUSH(sweep->by_role[slice.role], slice));
}

static void remove_latest_of(open_slices *open, uint32_t thread)
{
    size_t at = --open->count;

    while (open->items[at].thread != thread)
        at--;
    memmove(open->items + at, open->items + at + 1, (open->count - at) * sizeof *open->items);
}

static bool note_attendance(struct sweep *sweep, const struct open_slice *slice,
                            const struct event *end)
{
    const char *name = site_name(&sweep->process->sites.items[slice->site]);
    const struct comm *comm = process_comm(sweep->process, end->comm);
    const struct details *details = event_details(end);

    /* An operation that our plugin recorded names its communicator. */
    if (comm)
        return nccl_function_named(name)->pattern != NCCL_ALL_TO_ALL ||
               end->flags & EVENT_ESTIMATED ||
               ARRAY_PUSH(sweep->activity->attendances,
                          (struct attendance){hash_add_text(comm->id, name) << 1, slice->start_ns,
                                              sweep->now_ns, slice->site, true});
    return kernel_has_root_or_peer(name, details) ||
           ARRAY_PUSH(sweep->activity->attendances,
                      (struct attendance){kernel_series(name, details), slice->start_ns,
                                          sweep->now_ns, slice->site,
                                          kernel_is_collective(name, details)});
}

static bool end(struct sweep *sweep, struct lane *lane, const struct event *event)
{
    struct open_slice slice = lane->stack.items[--lane->stack.count];
    enum gpu_class class = class_of(sweep, slice.site);

    if (slice.role != ROLE_NONE)
        remove_latest_of(&sweep->by_role[slice.role], slice.thread);
    lane->is_in_operator &= slice.role != ROLE_OPERATOR;
    if (class == GPU_NOT_WORK)
        return true;
    struct gpu_site *site = &sweep->activity->sites.items[slice.site];

    sweep->active[class]--;
    sweep->activity->last_ns = sweep->now_ns;
    site->count++;
    site->total_ns = saturated_sum(site->total_ns, sweep->now_ns - slice.start_ns);
    site->max_ns = MAX(site->max_ns, sweep->now_ns - slice.start_ns);
    return class != GPU_COMMUNICATION || note_attendance(sweep, &slice, event);
}

static bool take(struct sweep *sweep, const struct event *event)
{
    int64_t time_ns = MAX(MIN(event->time_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS);

    if ((event->kind != EVENT_BEGIN && event->kind != EVENT_END) ||
        event->thread >= sweep->lanes.count ||
        kernel_track_of(&sweep->process->threads.items[event->thread]))
        return true;
    struct lane *lane = &sweep->lanes.items[event->thread];

    if (time_ns > sweep->now_ns && !advance(sweep, time_ns))
        return false;
    if (event->kind == EVENT_BEGIN)
        return begin(sweep, lane, event);
    return !lane->stack.count || end(sweep, lane, event);
}

static int compare_attendances(const void *left, const void *right)
{
    const struct attendance *a = left, *b = right;

    return COMPARE(a->series, b->series)
               ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

bool activity_read(struct activity *activity, struct reader *reader, const char *const *patterns,
                   size_t count)
{
    struct sweep sweep = {activity, &reader->process, patterns, count, .now_ns = INT64_MIN};
    struct event events[BATCH];
    bool ok = learn_sites(&sweep) && ARRAY_EXTEND(sweep.lanes, reader->process.threads.count);

    reader->rewind(reader);
    for (size_t got; ok && (got = reader->read(reader, events, BATCH));)
        for (size_t i = 0; ok && i < got; i++)
            ok = take(&sweep, &events[i]);
    ok = ok && !reader->out_of_memory;
    reader->rewind(reader);
    if (activity->attendances.count)
        qsort(activity->attendances.items, activity->attendances.count, sizeof(struct attendance),
              compare_attendances);

    for (size_t i = 0; i < sweep.lanes.count; i++)
        ARRAY_FREE(sweep.lanes.items[i].stack);
    for (int role = 0; role < ROLE_NONE; role++)
        ARRAY_FREE(sweep.by_role[role]);
    ARRAY_FREE(sweep.lanes);
    ARRAY_FREE(sweep.roles);
    return ok;
}

int64_t activity_time_ns(const struct activity *activity, unsigned set)
{
    int64_t total_ns = 0;

    for (unsigned active = 1; active < CLASS_SETS; active++)
        total_ns += (active & set) == set ? activity->set_ns[active] : 0;
    return total_ns;
}

void activity_free(struct activity *activity)
{
    ARRAY_FREE(activity->sites);
    ARRAY_FREE(activity->attendances);
    ARRAY_FREE(activity->stretches);
}
