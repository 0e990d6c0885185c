/* Where a series does not name its process group, finds the ranks that run it together. */
#ifndef RANKWEAVE_ANALYSIS_GPU_GROUP_GUESSING_H
#define RANKWEAVE_ANALYSIS_GPU_GROUP_GUESSING_H

#include "analysis/gpu/part_rows.h"

/* Takes a row for each rank, and fills `guessed` with rows that are sorted into groups. They point
 * into the same parts, which it may reorder. False when memory runs out. */
MUST_CHECK bool groups_guess(row_list *guessed, struct row_group series);

/* The same for kernels that have been matched as messages, but may be all-to-alls. It takes only
 * the streams on which most do not end with their partners, and undoes their matches. */
MUST_CHECK bool groups_guess_for_all_to_alls(row_list *guessed, struct row_group series,
                                             int64_t clock_error_ns);

#endif
