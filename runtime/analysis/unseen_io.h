/* What a run may have spent on I/O that no recorded call shows. Being blocked proves little, since
 * ranks also sleep and wait for threads or GPUs. So it counts only as far as the bytes that the
 * kernel saw could have taken that long. */
#ifndef RANKWEAVE_ANALYSIS_UNSEEN_IO_H
#define RANKWEAVE_ANALYSIS_UNSEEN_IO_H

#include "analysis/analysis.h"

struct unseen_io {
    double blocked_share; /* of all ranks' time, outside any recorded call */
    int64_t bytes;      /* moved there, by ranks without --io; UNKNOWN if the trace does not say */
    double share;       /* the most that this may have taken of all ranks' time */
    double worst_share; /* and of one rank's */
    int32_t worst_rank;
    bool is_of_one_rank; /* that one has nearly all of it */
    bool may_bound_run, may_bound_a_rank;
};

struct unseen_io unseen_io_of(const struct analysis *analysis);

#endif
