/* Finds when some frames of a run took place. */
#ifndef RANKWEAVE_REPORT_FRAMES_H
#define RANKWEAVE_REPORT_FRAMES_H

#include "query/analysis_threads.h"

struct frame_range {
    bool is_given;
    int64_t first, last;
};

/* Narrows the period to those frames: the run's steps, or if it has none, the iterations of its
 * longest loop. Leaves the readers rewound. False after a message. */
MUST_CHECK bool frames_narrow(struct period *period, const struct run *run,
                              struct frame_range frames, struct kernel_patterns patterns,
                              analyser *analyse);

#endif
