/* A run as the analyses see it: aligned, matched and labelled, whatever it was read from. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_RUN_H
#define RANKWEAVE_ANALYSIS_TIMELINES_RUN_H

#include "trace/labels/label.h"
#include "trace/model/losses.h"
#include "trace/model/reader.h"

struct run_rank {
    struct reader *reader;
    const struct process *process;
    struct label label;
    char label_text[LABEL_TEXT_SIZE];
};

/* A command has all ranks that were recorded. A member of a team has only its share of them. */
struct run {
    ARRAY(struct run_rank) ranks; /* in order; some may be missing */
    int32_t world_size;
    int64_t clock_error_ns; /* of the whole run, or UNKNOWN */
};

/* The index of a rank, or -1. */
ptrdiff_t run_index_of(const struct run *run, int32_t rank);

struct losses run_losses(const struct run *run);

#endif
