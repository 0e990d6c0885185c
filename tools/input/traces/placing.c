/* Puts the files of a set on one timeline: by their anchors, and then by better evidence. */
#include "base/wording.h"
#include "input/traces/alignment.h"

#define HOUR_NS (INT64_C(3600) * 1000000000)
#define SPAN_LIMIT_NS (INT64_C(1) << 61)

static bool has_times(const struct trace_file *file)
{
    return file->is_ours || file->totals.events > file->totals.metadata_events;
}

/* Kineto writes the base last, so a file that is cut short has lost it. */
static void borrow_anchor(const struct trace_set *set, struct trace_file *file)
{
    FOR_EACH_FILE (set, other) {
        if (other->has_anchor && other->first_ns > HOUR_NS && !other->is_ours &&
            llabs(file->first_ns / 2 - other->first_ns / 2) < HOUR_NS / 2) {
            file->has_anchor = true;
            file->anchor_ns = other->anchor_ns;
            return;
        }
    }
}

/* Files with no anchor keep their places among each other, and start with the others. */
static bool shift_to_anchors(struct trace_set *set)
{
    int64_t starts_ns[2] = {INT64_MAX, INT64_MAX};

    FOR_EACH_FILE (set, file) {
        if (!file->has_anchor && !file->is_ours)
            borrow_anchor(set, file);
        if (has_times(file))
            starts_ns[file->has_anchor] =
                MIN(starts_ns[file->has_anchor], file->anchor_ns + file->first_ns);
    }
    set->unix_time_ns = starts_ns[true] < INT64_MAX ? starts_ns[true] : 0;
    FOR_EACH_FILE (set, file) {
        int64_t end_ns;

        if (!has_times(file))
            continue;
        if (__builtin_sub_overflow(file->anchor_ns, starts_ns[file->has_anchor], &file->shift_ns) ||
            __builtin_add_overflow(file->last_ns, file->shift_ns, &end_ns) ||
            end_ns >= SPAN_LIMIT_NS) {
            notice("%s ends more than 73 years after the first event, which is the limit",
                   file->path);
            return false;
        }
    }
    return true;
}

static void start_at_zero(struct trace_set *set)
{
    int64_t start_ns = INT64_MAX;

    FOR_EACH_FILE (set, file)
        if (has_times(file))
            start_ns = MIN(start_ns, merged_time_ns(file, file->first_ns));
    if (start_ns == INT64_MAX)
        return;
    FOR_EACH_FILE (set, file) {
        file->shift_ns -= has_times(file) ? start_ns : 0;
        for (size_t i = 0; i < file->clock.knots.count; i++)
            file->clock.knots.items[i].local_ns -= start_ns;
    }
    if (set->unix_time_ns)
        set->unix_time_ns += start_ns;
}

static void name_doubtful_places(const struct trace_set *set)
{
    struct trace_file *first_to_end = NULL, *last_to_start = NULL;
    int64_t end_ns = INT64_MAX, start_ns = INT64_MIN;

    FOR_EACH_FILE (set, file) {
        if (!has_times(file))
            continue;
        if (!file->has_anchor && set->unix_time_ns && file->clock.error_ns == UNKNOWN)
            notice("%s does not tell its wall-clock time; it is shown from the start", file->path);
        if (merged_time_ns(file, file->last_ns) < end_ns)
            end_ns = merged_time_ns(first_to_end = file, file->last_ns);
        if (merged_time_ns(file, file->first_ns) > start_ns)
            start_ns = merged_time_ns(last_to_start = file, file->first_ns);
    }
    if (first_to_end && last_to_start && start_ns > end_ns && !set->options.mixes_captures)
        notice(
            "%s ends %s before %s starts; they may be different captures, or their clocks differ",
            first_to_end->path, duration((uint64_t)(start_ns - end_ns)).text, last_to_start->path);
}

bool place_in_time(struct trace_set *set)
{
    if (!shift_to_anchors(set))
        return false;
    if (!align_files(set))
        return out_of_memory();
    start_at_zero(set);
    name_doubtful_places(set);
    return true;
}
