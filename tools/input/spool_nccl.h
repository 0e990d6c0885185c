/* What the commands do about NCCL outside the pipeline. */
#ifndef RANKWEAVE_INPUT_SPOOL_NCCL_H
#define RANKWEAVE_INPUT_SPOOL_NCCL_H

#include "base/compiler.h"
#include "input/inputs.h"

/* For `status`, whose spools go through no pipeline. Adds only NCCL's operations to each rank, and
 * finds their communicators' members. False, with a message, on failure. */
MUST_CHECK bool assemble_ranks_with_nccl(struct inputs *set);

/* Points to --layout if communicators divide the ranks, but nothing gives those labels. */
void suggest_layout(const struct inputs *set);

#endif
