#include "analysis/mpi/steps.h"

#include "base/compiler.h"
#include "trace/json_text/json_values.h"

#include <string.h>

/* These names are part of the API. The model has no kind for a CUDA span that is a step. */
#define DEFAULT_FRAME_NAME "frame"
#define STEP_NAME "step"

enum {
    BY_SPAN = 1,
    BY_PYTORCH,
    BY_NAMED_FRAMES,
    BY_FRAMES
};

static int preference_for(const struct site *site)
{
    enum site_kind kind = site_meaning(site).kind;

    if (kind == KIND_FRAME)
        return strcmp(site_name(site), DEFAULT_FRAME_NAME) == 0 ? BY_FRAMES : BY_NAMED_FRAMES;
    if (kind == KIND_KERNEL && strcmp(site_name(site), STEP_NAME) == 0)
        return BY_SPAN;
    return kind == KIND_PROFILER_STEP ? BY_PYTORCH : kind == KIND_STEP ? BY_SPAN : 0;
}

void steps_choose(struct steps *steps, const struct process *process)
{
    steps->rank = process->rank;
    for (size_t i = 0; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        int preference = preference_for(site);

        if (preference > steps->preference ||
            (preference == BY_NAMED_FRAMES && steps->preference == preference &&
             strcmp(site_name(site), steps->name) < 0)) {
            steps->preference = preference;
            steps->name = preference == BY_PYTORCH ? "ProfilerStep" : site_name(site);
        }
    }
}

bool steps_are_timed_by(const struct steps *steps, const struct site *site)
{
    return steps->preference && preference_for(site) == steps->preference &&
           (steps->preference == BY_PYTORCH || strcmp(site_name(site), steps->name) == 0);
}

bool steps_merge(struct steps *all, const struct steps *rank)
{
    if (rank->preference < all->preference)
        return true;
    if (rank->preference > all->preference)
        all->durations_ns.count = 0;
    if (rank->preference > all->preference || rank->rank < all->rank) {
        all->preference = rank->preference;
        all->name = rank->name;
        all->rank = rank->rank;
    }
    if (!ARRAY_EXTEND(all->durations_ns, rank->durations_ns.count))
        return false;
    for (size_t i = 0; i < rank->durations_ns.count; i++)
        all->durations_ns.items[i] = MAX(all->durations_ns.items[i], rank->durations_ns.items[i]);
    return true;
}

static int compare_durations(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

json_t *steps_describe(struct steps *steps)
{
    /* The first frame also holds all that came before it. */
    size_t skipped = steps->preference >= BY_NAMED_FRAMES && steps->durations_ns.count > 1;
    size_t end = steps->durations_ns.count, slowest = 0;

    while (skipped < end && !steps->durations_ns.items[skipped])
        skipped++;
    while (skipped < end && !steps->durations_ns.items[end - 1])
        end--;
    size_t count = end - skipped;

    if (!count)
        return json_null();
    int64_t *durations = steps->durations_ns.items + skipped;
    for (size_t i = 0; i < count; i++)
        slowest = durations[i] > durations[slowest] ? i : slowest;
    qsort(durations, count, sizeof *durations, compare_durations);
    return json_pack("{so sI sI sI sI sI}", "name", any_string(steps->name), "count",
                     (json_int_t)count, "min_ns", (json_int_t)durations[0], "median_ns",
                     (json_int_t)(durations[(count - 1) / 2] + durations[count / 2]) / 2, "max_ns",
                     (json_int_t)durations[count - 1], "slowest",
                     (json_int_t)slowest + (json_int_t)skipped);
}
