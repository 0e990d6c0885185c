#include "analysis/gpu/part_rows.h"

#include "base/hash.h"
#include "trace/model/model.h"

enum {
    /* Nothing aligns the clocks of a job on gloo, but those of real hosts are about this close. */
    WALL_CLOCK_ERROR_NS = 3000000
};

bool rows_next_group(struct row_group all, struct row_group *group)
{
    struct part_row *first = group->rows + group->size, *end = all.rows + all.size, *next = first;

    while (next < end && next->parts->facts.series == first->parts->facts.series &&
           next->group_id == first->group_id)
        next++;
    *group = (struct row_group){first, (size_t)(next - first)};
    return group->size;
}

static int compare_rows(const void *left, const void *right)
{
    const struct part_row *a = left, *b = right;

    return COMPARE(a->parts->facts.series, b->parts->facts.series)
               ?: COMPARE(a->group_id, b->group_id) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->parts->lane, b->parts->lane);
}

void rows_sort(struct row_group all)
{
    if (all.size)
        qsort(all.rows, all.size, sizeof *all.rows, compare_rows);
}

void rows_group_by(struct row_group all, unsigned axes)
{
    FOR_EACH_ROW (all, row) {
        row->group_id = hash_add(0, row->parts->lane);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            if (axes >> axis & 1)
                row->group_id = hash_add(row->group_id, (uint32_t)row->label.coordinate[axis]);
    }
    rows_sort(all);
}

void rows_rewind(struct row_group group)
{
    FOR_EACH_ROW (group, row)
        row->next = 0;
}

void rows_step(struct row_group group)
{
    FOR_EACH_ROW (group, row)
        row->next++;
}

bool rows_take_meeting(struct row_group group, struct meeting *meeting)
{
    *meeting = (struct meeting){INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN, group.rows};
    FOR_EACH_ROW (group, row) {
        if (row->next >= row->count)
            return false;
        const struct profiled_part *part = row_part(row);

        if (part->start_ns > meeting->last_start_ns) {
            meeting->last_start_ns = part->start_ns;
            meeting->last = row;
        }
        meeting->first_start_ns = MIN(meeting->first_start_ns, part->start_ns);
        meeting->first_end_ns = MIN(meeting->first_end_ns, part->end_ns);
        meeting->last_end_ns = MAX(meeting->last_end_ns, part->end_ns);
    }
    return true;
}

/* Whether the row's part comes before the collective of `last`, which is the latest to start. */
static bool is_behind(const struct part_row *row, const struct profiled_part *last)
{
    const struct profiled_part *part = row_part(row);

    if (part->facts.sequence != UNKNOWN && last->facts.sequence != UNKNOWN)
        return part->facts.sequence < last->facts.sequence;
    return row->next + 1 < row->count &&
           part->end_ns - last->start_ns < (last->end_ns - last->start_ns) / 2 &&
           llabs(part[1].end_ns - last->end_ns) < last->end_ns - part->end_ns;
}

bool rows_find_meeting(struct row_group group, struct meeting *meeting)
{
    while (rows_take_meeting(group, meeting)) {
        const struct profiled_part *last = row_part(meeting->last);
        bool has_moved = false;

        FOR_EACH_ROW (group, row)
            last = row_part(row)->facts.sequence > last->facts.sequence ? row_part(row) : last;
        FOR_EACH_ROW (group, row)
            for (; row->next < row->count && is_behind(row, last); row->next++)
                has_moved = true;
        if (!has_moved)
            return true;
    }
    return false;
}

struct period rows_shared_period(struct row_group group)
{
    struct period shared = WHOLE_TRACE;

    FOR_EACH_ROW (group, row)
        shared = (struct period){MAX(shared.from_ns, row->captured.from_ns),
                                 MIN(shared.to_ns, row->captured.to_ns)};
    return shared;
}

size_t row_count_within(const struct part_row *row, struct period period)
{
    size_t count = 0;

    for (size_t i = 0; i < row->count; i++)
        count += row->parts[i].end_ns > period.from_ns && row->parts[i].start_ns < period.to_ns;
    return count;
}

int64_t part_tolerance_ns(const struct profiled_part *part, int64_t clock_error_ns)
{
    return clock_error_ns != UNKNOWN ? clock_error_ns
           : part->facts.is_on_cpu   ? WALL_CLOCK_ERROR_NS
                                     : 0;
}
