/* All that `status` works out: where each rank is, who waits on whom, and why. */
#ifndef RANKWEAVE_STATUS_EXAMINATION_H
#define RANKWEAVE_STATUS_EXAMINATION_H

#include "input/inputs.h"
#include "status/diagnosis.h"
#include "status/python_status.h"

struct examination {
    struct job_status job;
    struct wait_graph graph;
    struct diagnosis diagnosis;
    ARRAY(struct python_status) python; /* by rank */
};

/* False when memory runs out. Free the examination in any case, before the inputs are closed. */
MUST_CHECK bool examine_job(const struct inputs *inputs, struct examination *examination);
/* Adds where in Python each rank is. False when memory runs out. */
MUST_CHECK bool examine_python(const struct inputs *inputs, struct examination *examination);
void examination_free(struct examination *examination);

#endif
