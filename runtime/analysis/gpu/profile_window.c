#include "analysis/gpu/profile_window.h"

enum {
    /* Profilers start together if they do so within this part of the run. */
    SLIGHT_PART = 50
};

/* Those that are the least of something are complemented, so that a maximum finds them. */
enum extreme {
    FIRST_CAPTURE,
    LAST_CAPTURE,
    FIRST_STOP,
    FIRST_WORK,
    LAST_WORK,
    SHORTEST_CAPTURE,
    FIRST_STEP,
    LAST_STEP,
    EXTREME_COUNT
};

struct agreement {
    struct mail *mail;
    const struct activity *activities;
    size_t count;
    int64_t most[EXTREME_COUNT];
};

#define FOR_EACH_ACTIVE(agreement, activity)                                  \
    for (const struct activity *activity = (agreement)->activities;           \
         activity < (agreement)->activities + (agreement)->count; activity++) \
        if (activity->is_active)

static bool find_extremes(struct agreement *agreement)
{
    for (int i = 0; i < EXTREME_COUNT; i++)
        agreement->most[i] = INT64_MIN;
    FOR_EACH_ACTIVE (agreement, activity) {
        struct period captured = activity->captured;
        size_t steps = activity->steps.count;
        int64_t own[EXTREME_COUNT] = {~captured.from_ns,
                                      captured.from_ns,
                                      ~captured.to_ns,
                                      ~activity->active.from_ns,
                                      activity->active.to_ns,
                                      ~(captured.to_ns - captured.from_ns),
                                      steps ? activity->steps.items[0].number : INT64_MAX,
                                      steps ? ~activity->steps.items[steps - 1].number : 0};

        for (int i = 0; i < EXTREME_COUNT; i++)
            agreement->most[i] = MAX(agreement->most[i], own[i]);
    }
    return mail_maximum(agreement->mail, agreement->most, EXTREME_COUNT);
}

/* A rank whose profiler starts late falls behind, and is the last in each collective until it has
 * caught up. Returns the last such arrival, or INT64_MIN. */
static int64_t end_of_lag_ns(const struct activity *activity, int64_t slight_ns)
{
    const struct profiled_part *parts = activity->parts.items, *end = parts + activity->parts.count;
    int64_t caught_up_ns = INT64_MAX, last_ns = INT64_MIN, lag_ns = 0;

    for (const struct profiled_part *part = parts; part < end; part++)
        if (part->match.tie == TIE_JOINT && part->match.cause != activity->rank)
            caught_up_ns = MIN(caught_up_ns, part->match.arrival_ns);
    for (const struct profiled_part *part = parts; part < end; part++)
        if (part->match.tie == TIE_JOINT && part->match.arrival_ns < caught_up_ns) {
            last_ns = MAX(last_ns, part->match.arrival_ns);
            lag_ns = MAX(lag_ns, part->match.spread_ns);
        }
    return lag_ns > slight_ns ? last_ns : INT64_MIN;
}

/* A late rank may be a true straggler too, so this leaves out at most a step, or half of the run.
 */
static bool leave_out_lag(struct agreement *agreement, struct profile_window *window)
{
    const int64_t *most = agreement->most;
    int64_t length_ns = MAX(~most[FIRST_STOP] - most[LAST_CAPTURE], 0),
            slight_ns = length_ns / SLIGHT_PART, end_ns = INT64_MIN;

    FOR_EACH_ACTIVE (agreement, activity)
        if (activity->captured.from_ns - ~most[FIRST_CAPTURE] > slight_ns &&
            (!window_has_steps(window) || activity->steps.items->number == window->first_step))
            end_ns = MAX(end_ns, end_of_lag_ns(activity, slight_ns));
    if (!mail_maximum(agreement->mail, &end_ns, 1))
        return false;
    if (end_ns != INT64_MIN && window->first_step < window->last_step)
        window->first_step++;
    else if (end_ns != INT64_MIN && length_ns)
        window->period.from_ns =
            MAX(window->period.from_ns, MIN(end_ns, most[LAST_CAPTURE] + length_ns / 2));
    return true;
}

static bool find_shared_period(struct agreement *agreement, struct profile_window *window)
{
    int64_t bounds[] = {INT64_MIN, INT64_MIN}; /* the second is complemented */

    FOR_EACH_ACTIVE (agreement, activity) {
        struct period own = profile_window_of_rank(window, activity);

        bounds[0] = MAX(bounds[0], own.from_ns);
        bounds[1] = MAX(bounds[1], ~own.to_ns);
    }
    bool are_well = mail_maximum(agreement->mail, bounds, COUNT_OF(bounds));

    window->shared = (struct period){bounds[0], ~bounds[1]};
    return are_well;
}

bool profile_window_agree(struct profile_window *window, struct mail *mail,
                          const struct activity *activities, size_t count)
{
    struct agreement agreement = {mail, activities, .count = count};
    const int64_t *most = agreement.most;

    if (!find_extremes(&agreement))
        return false;
    *window = (struct profile_window){WHOLE_TRACE, most[FIRST_STEP], .last_step = ~most[LAST_STEP]};
    if (most[LAST_CAPTURE] == INT64_MIN)
        return true;
    window->period.from_ns = ~most[FIRST_WORK];
    /* Captures that hardly overlap are of servers that were profiled one after another. */
    if (!window_has_steps(window) &&
        ~most[FIRST_STOP] - most[LAST_CAPTURE] >= ~most[SHORTEST_CAPTURE] / 4)
        window->period =
            (struct period){MAX(most[LAST_CAPTURE], ~most[FIRST_WORK]), ~most[FIRST_STOP]};
    return leave_out_lag(&agreement, window) && find_shared_period(&agreement, window);
}

struct period profile_window_of_rank(const struct profile_window *window,
                                     const struct activity *activity)
{
    struct period own = {MAX(activity->captured.from_ns, window->period.from_ns),
                         MIN(activity->active.to_ns, window->period.to_ns)};

    for (size_t i = 0; window_has_steps(window) && i < activity->steps.count; i++) {
        const struct profiled_step *step = &activity->steps.items[i];

        if (step->number == window->first_step)
            own.from_ns = MAX(own.from_ns, step->start_ns);
        if (step->number > window->last_step)
            own.to_ns = MIN(own.to_ns, step->start_ns);
    }
    own.to_ns = MAX(own.to_ns, own.from_ns);
    return own;
}
