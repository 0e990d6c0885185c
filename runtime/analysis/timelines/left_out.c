#include "analysis/timelines/left_out.h"

#include "base/binary_search.h"

bool left_out_add(struct left_out *left_out, struct period period)
{
    return ARRAY_PUSH(left_out->periods, (struct left_out_period){period.from_ns, period.to_ns, 0});
}

static int compare_periods(const void *a, const void *b)
{
    return COMPARE(((const struct left_out_period *)a)->from_ns,
                   ((const struct left_out_period *)b)->from_ns);
}

void left_out_close(struct left_out *left_out, struct period run)
{
    struct left_out_period *periods = left_out->periods.items;
    size_t count = 0;
    int64_t skipped_ns = 0;

    if (periods)
        qsort(periods, left_out->periods.count, sizeof *periods, compare_periods);
    for (size_t i = 0; periods && i < left_out->periods.count; i++) {
        int64_t from_ns = MAX(periods[i].from_ns, run.from_ns);
        int64_t to_ns = MIN(periods[i].to_ns, run.to_ns);

        if (count && from_ns <= periods[count - 1].to_ns)
            periods[count - 1].to_ns = MAX(periods[count - 1].to_ns, to_ns);
        else if (from_ns < to_ns)
            periods[count++] = (struct left_out_period){from_ns, to_ns, 0};
    }
    left_out->periods.count = count;
    for (size_t i = 0; i < count; i++) {
        periods[i].cropped_ns = periods[i].from_ns - skipped_ns;
        skipped_ns += periods[i].to_ns - periods[i].from_ns;
    }
}

static bool begins_by(const void *periods, size_t index, int64_t time_ns)
{
    return ((const struct left_out_period *)periods)[index].from_ns <= time_ns;
}

int64_t left_out_crop(const struct left_out *left_out, int64_t time_ns)
{
    const struct left_out_period *periods = left_out->periods.items;
    size_t count = lower_bound(periods, 0, left_out->periods.count, time_ns, begins_by);

    return count ? periods[count - 1].cropped_ns + MAX(time_ns - periods[count - 1].to_ns, 0)
                 : time_ns;
}

static bool is_cropped_by(const void *periods, size_t index, int64_t cropped_ns)
{
    return ((const struct left_out_period *)periods)[index].cropped_ns <= cropped_ns;
}

static int64_t restore(const struct left_out *left_out, int64_t cropped_ns)
{
    const struct left_out_period *periods = left_out->periods.items;
    size_t count = lower_bound(periods, 0, left_out->periods.count, cropped_ns, is_cropped_by);

    return count ? periods[count - 1].to_ns + (cropped_ns - periods[count - 1].cropped_ns)
                 : cropped_ns;
}

struct period left_out_restore(const struct left_out *left_out, struct period cropped)
{
    int64_t from_ns = restore(left_out, cropped.from_ns);

    return (struct period){from_ns, cropped.to_ns > cropped.from_ns
                                        ? restore(left_out, cropped.to_ns - 1) + 1
                                        : from_ns};
}
