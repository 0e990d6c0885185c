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
    EXTREME_COUNT
};

#define FOR_EACH_ACTIVE(activity) \
    for (const struct activity *activity = activities; activity < activities + count; activity++) \
        if (activity->is_active)

/* A rank whose profiler starts late is behind the others until they have met. */
static int64_t first_meeting_ns(const struct activity *activity)
{
    int64_t first_ns = INT64_MAX;

    for (size_t i = 0; i < activity->parts.count; i++) {
        const struct profiled_part *part = &activity->parts.items[i];

        if (part->match.tie == TIE_JOINT)
            first_ns = MIN(first_ns, part->match.arrival_ns);
    }
    return first_ns;
}

static bool agree_on_period(struct period *period, struct mail *mail, const struct activity *activities, size_t count)
{
    int64_t most[EXTREME_COUNT] = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN};

    FOR_EACH_ACTIVE (activity) {
        struct period captured = activity->captured;
        int64_t own[EXTREME_COUNT] = {~captured.from_ns, captured.from_ns, ~captured.to_ns, ~activity->active.from_ns,
                                      activity->active.to_ns, ~(captured.to_ns - captured.from_ns)};

        for (int i = 0; i < EXTREME_COUNT; i++)
            most[i] = MAX(most[i], own[i]);
    }
    *period = WHOLE_TRACE;
    if (!mail_maximum(mail, most, EXTREME_COUNT))
        return false;
    /* Otherwise they are servers that were profiled one after another. */
    if (most[LAST_CAPTURE] == INT64_MIN || ~most[FIRST_STOP] - most[LAST_CAPTURE] < ~most[SHORTEST_CAPTURE] / 4)
        return true;
    *period = (struct period){MAX(most[LAST_CAPTURE], ~most[FIRST_WORK]), MIN(~most[FIRST_STOP], most[LAST_WORK])};
    int64_t length_ns = MAX(period->to_ns - period->from_ns, 0), from_ns = period->from_ns;

    FOR_EACH_ACTIVE (activity)
        if (activity->captured.from_ns - ~most[FIRST_CAPTURE] > length_ns / SLIGHT_PART && first_meeting_ns(activity) < period->from_ns + length_ns / 2)
            from_ns = MAX(from_ns, first_meeting_ns(activity));
    period->from_ns = from_ns;
    return mail_maximum(mail, &period->from_ns, 1);
}

bool profile_window_agree(struct profile_window *window, struct mail *mail, const struct activity *activities, size_t count)
{
    int64_t bounds[] = {0, ~(int64_t)INT32_MAX}; /* the second is complemented */

    if (!agree_on_period(&window->period, mail, activities, count))
        return false;
    FOR_EACH_ACTIVE (activity) {
        struct period own = profile_window_of_rank(window, activity);
        int64_t first = INT32_MAX, last = UNKNOWN;

        for (const struct profiled_step *step = activity->steps.items; step < activity->steps.items + activity->steps.count; step++)
            if (step->start_ns > own.from_ns && step->start_ns < own.to_ns) {
                first = MIN(first, step->number);
                last = MAX(last, step->number);
            }
        bounds[0] = MAX(bounds[0], first);
        bounds[1] = MAX(bounds[1], ~last);
    }
    bool are_well = mail_maximum(mail, bounds, COUNT_OF(bounds));

    window->first_step = bounds[0];
    window->last_step = ~bounds[1];
    return are_well;
}

struct period profile_window_of_rank(const struct profile_window *window, const struct activity *activity)
{
    int64_t from_ns = window->period.from_ns == INT64_MIN ? activity->active.from_ns : window->period.from_ns;

    return (struct period){from_ns, MAX(MIN(activity->active.to_ns, window->period.to_ns), from_ns)};
}
