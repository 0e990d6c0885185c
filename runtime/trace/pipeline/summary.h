/* The totals of a run, and the few lines that tell the user about them. */
#ifndef RANKWEAVE_TRACE_PIPELINE_SUMMARY_H
#define RANKWEAVE_TRACE_PIPELINE_SUMMARY_H

#include "base/notice.h"
#include "trace/labels/label.h"
#include "trace/model/losses.h"
#include "trace/team/team.h"

struct tally {
    uint64_t events; /* slices, runs of polls, instants and samples of counters */
    uint64_t dropped;
    uint64_t sends;
    uint64_t messages;  /* arrows */
    uint64_t unmatched; /* sends and receives that have no partner */
    uint64_t unordered; /* matched, but not drawn because the times contradict it */
    uint64_t moved;
    uint64_t damaged_blocks;
    uint64_t mpi_ns;
    int64_t largest_move_ns;
    struct flaws flaws;
    struct losses losses; /* once all events are written */
};

struct rank_summary {
    int32_t rank;
    bool finished, is_alive, has_wrapped, calls_mpi;
    char label[LABEL_TEXT_SIZE];
    int64_t clock_error_ns; /* negative if unknown */
    struct tally tally;
};

struct summary {
    int32_t world_size;
    int32_t ranks;
    int32_t unfinished_ranks, running_ranks;
    bool has_several_clocks;
    int64_t clock_error_ns; /* negative if unknown */
    struct tally total;
    struct rank_summary most_mpi, least_mpi;
    uint64_t file_size;
    uint64_t text_size;     /* uncompressed */
    uint64_t viewable_size; /* how much of that a browser can load; 0 if viewers cannot read it */
    int64_t duration_ns;
};

void summary_add(struct summary *summary, const struct rank_summary *rank);

static inline bool summary_is_too_large_to_view(const struct summary *summary)
{
    return summary->viewable_size && summary->text_size > summary->viewable_size;
}

/* `source` is what a viewable piece can be cut from. */
void summary_print(const struct summary *summary, const char *path, const char *source,
                   void (*print_line)(const char *format, ...) PRINTF_LIKE(1));

#endif
