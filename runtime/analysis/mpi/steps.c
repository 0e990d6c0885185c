#include "analysis/mpi/steps.h"

#include "base/compiler.h"
#include "trace/json_text/json_values.h"
#include "trace/model/names.h"

#include <string.h>

/* These names are part of the API. The model has no kind for a CUDA span that is a step. */
#define DEFAULT_FRAME_NAME "frame"
#define STEP_NAME "step"

enum {
    BY_VLLM = 1,
    BY_SGLANG,
    BY_GPU_SPAN,
    BY_SPAN,
    BY_NAMED_FRAMES,
    BY_PYTORCH,
    BY_FRAMES
};

static int preference_for(const struct site *site)
{
    const char *name = site_name(site), *series;

    switch (site_meaning(site).kind) {
    case KIND_FRAME:
        return strcmp(name, DEFAULT_FRAME_NAME) == 0 ? BY_FRAMES
               : profiler_step_number(name) >= 0     ? BY_PYTORCH
                                                     : BY_NAMED_FRAMES;
    case KIND_PROFILER_STEP:
        return BY_PYTORCH;
    case KIND_KERNEL:
        return strcmp(name, STEP_NAME) == 0 ? BY_GPU_SPAN : 0;
    case KIND_STEP:
        series = serving_step_series(name);
        return !series ? BY_SPAN : strcmp(series, SGLANG_SERIES) == 0 ? BY_SGLANG : BY_VLLM;
    default:
        return 0;
    }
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
            steps->name = preference == BY_PYTORCH  ? PYTORCH_SERIES
                          : preference <= BY_SGLANG ? serving_step_series(site_name(site))
                                                    : site_name(site);
        }
    }
}

int steps_preference_of_run(const struct run *run)
{
    struct steps steps = {0};

    for (size_t i = 0; i < run->ranks.count; i++)
        steps_choose(&steps, run->ranks.items[i].process);
    return steps.preference;
}

bool steps_are_timed_by(const struct steps *steps, const struct site *site)
{
    return steps->preference && preference_for(site) == steps->preference &&
           (steps->preference != BY_NAMED_FRAMES || strcmp(site_name(site), steps->name) == 0);
}

int64_t steps_take_number(struct steps *steps, const struct site *site, const struct event *end)
{
    int64_t own = steps->preference == BY_PYTORCH ? profiler_step_number(site_name(site))
                  : site_meaning(site).kind == KIND_FRAME
                      ? details_integer(event_details(end), "index", UNKNOWN)
                      : UNKNOWN;

    steps->ended++;
    return own >= 0 ? own : steps->ended - 1;
}

bool steps_merge(struct steps *all, const struct steps *rank)
{
    if (rank->preference < all->preference)
        return true;
    if (rank->preference > all->preference)
        steps_free(all);
    if (rank->preference > all->preference || rank->rank < all->rank) {
        all->preference = rank->preference;
        all->name = rank->name;
        all->rank = rank->rank;
    }
    for (size_t i = 0; i < rank->times.count; i++) {
        struct step_time step = rank->times.items[i];
        uint64_t *place = map_insert(&all->places, (uint64_t)step.number);

        if (!place || (!*place && !ARRAY_PUSH(all->times, step)))
            return false;
        *place = *place ?: all->times.count;
        struct step_time *known = &all->times.items[*place - 1];

        known->duration_ns = MAX(known->duration_ns, step.duration_ns);
    }
    return true;
}

/* Of equal ones, the earliest comes last, and so is called the slowest. */
static int compare_times(const void *left, const void *right)
{
    const struct step_time *a = left, *b = right;

    return COMPARE(a->duration_ns, b->duration_ns) ?: COMPARE(b->number, a->number);
}

json_t *steps_describe(struct steps *steps)
{
    struct step_time *times = steps->times.items;
    size_t count = steps->times.count;
    const uint64_t *first = map_find(&steps->places, 0);

    if (!count)
        return json_null();
    /* The first frame also holds all that came before it. */
    if (first && count > 1 &&
        (steps->preference == BY_FRAMES || steps->preference == BY_NAMED_FRAMES))
        times[*first - 1] = times[--count];
    steps->times.count = count;
    map_free(&steps->places);
    qsort(times, count, sizeof *times, compare_times);
    return json_pack(
        "{so sI sI sI sI sI}", "name", any_string(steps->name), "count", (json_int_t)count,
        "min_ns", (json_int_t)times[0].duration_ns, "median_ns",
        (json_int_t)(times[(count - 1) / 2].duration_ns + times[count / 2].duration_ns) / 2,
        "max_ns", (json_int_t)times[count - 1].duration_ns, "slowest",
        (json_int_t)times[count - 1].number);
}

void steps_free(struct steps *steps)
{
    ARRAY_FREE(steps->times);
    map_free(&steps->places);
}
