/* Matches a profiler's sends with its receives: by their peers where it names them, and else by
 * their times. */
#ifndef RANKWEAVE_ANALYSIS_GPU_MESSAGE_MATCHING_H
#define RANKWEAVE_ANALYSIS_GPU_MESSAGE_MATCHING_H

#include "analysis/gpu/part_rows.h"

/* Takes the rows of one series, and sets the matches that it finds. False when memory runs out. */
MUST_CHECK bool messages_match(struct row_group series, int64_t clock_error_ns);

#endif
