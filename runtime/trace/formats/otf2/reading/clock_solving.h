/* Finds offsets for the ranks' clocks from samples of their communication.
 *
 * That no effect precedes its cause is not enough: where one rank is always late, that leaves the
 * others free by just the waiting that we want to see. So ranks that meet in collectives are placed
 * to leave those together. The rest are placed from the rank that waits least, each as early as its
 * messages allow, since a call that waits ends soon after what it waits for. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_CLOCK_SOLVING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_CLOCK_SOLVING_H

#include "trace/formats/otf2/reading/clock_samples.h"

struct solved_clock {
    int64_t mpi_ns; /* given: its time in calls, or INT64_MAX if the rank is missing */
    int64_t end_ns; /* given: ranks that nothing ties together are made to end together */

    int64_t offset_ns; /* to add to its times */
    int32_t root;      /* ranks that are tied together have the same */
};

/* These sort and may change the samples, which are of all ranks. There is a clock for each rank. */

void solve_clocks(clock_sample_list *samples, struct solved_clock *clocks, size_t count);
/* The shortest time from a cause on one rank to its effect on another, with the offsets added. It
 * is negative if the clocks disagree, and INT64_MAX if there is none. */
int64_t least_delay_ns(clock_sample_list *samples, const struct solved_clock *clocks);

#endif
