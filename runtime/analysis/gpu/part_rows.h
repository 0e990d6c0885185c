/* A row is one rank's parts of one series. The rows of a group are gone through side by side, one
 * collective after another. */
#ifndef RANKWEAVE_ANALYSIS_GPU_PART_ROWS_H
#define RANKWEAVE_ANALYSIS_GPU_PART_ROWS_H

#include "analysis/gpu/profiled_part.h"
#include "base/array.h"
#include "base/compiler.h"
#include "trace/labels/label.h"

struct part_row {
    int32_t rank;
    struct label label;
    struct period captured; /* by the rank's profiler */
    const char *name;
    struct profiled_part *parts; /* by start */
    size_t count;

    uint64_t group_id; /* the same for rows that are paired with each other */
    size_t next;       /* where a walk stands */
};

typedef ARRAY(struct part_row) row_list;

struct row_group {
    struct part_row *rows;
    size_t size;
};

#define FOR_EACH_ROW(group, row) \
    for (struct part_row *row = (group).rows; row < (group).rows + (group).size; row++)

/* The rows are in order of series, group and rank. Gives each run of one series and group. */
#define FOR_EACH_GROUP(all, group) \
    for (struct row_group group = {(all).rows, 0}; rows_next_group(all, &group);)

bool rows_next_group(struct row_group all, struct row_group *group);
void rows_sort(struct row_group all);
/* Groups those that agree on these axes, a bit each, and on the lane of their first part. */
void rows_group_by(struct row_group all, unsigned axes);

/* What the parts at which a walk stands have in common. */
struct meeting {
    int64_t first_start_ns, last_start_ns, first_end_ns, last_end_ns;
    const struct part_row *last; /* to start */
};

static inline struct profiled_part *row_part(const struct part_row *row)
{
    return &row->parts[row->next];
}

/* In a true collective this is negative, unless the clocks are off. */
static inline int64_t meeting_conflict_ns(const struct meeting *meeting)
{
    return meeting->last_start_ns - meeting->first_end_ns - STAMP_ERROR_NS;
}

void rows_rewind(struct row_group group);
/* Passes over parts that some rank lacks, and stops at those that are likely to be one collective.
 * False at the end. */
bool rows_find_meeting(struct row_group group, struct meeting *meeting);
/* Takes the parts at which the walk stands. False at the end. */
bool rows_take_meeting(struct row_group group, struct meeting *meeting);
void rows_step(struct row_group group);

/* The time that all the ranks' profilers cover. */
struct period rows_shared_period(struct row_group group);
size_t row_count_within(const struct part_row *row, struct period period);
/* By how much a part may seem to end before its partner begins. */
int64_t part_tolerance_ns(const struct profiled_part *part, int64_t clock_error_ns);

#endif
