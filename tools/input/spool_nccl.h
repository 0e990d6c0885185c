/* What the commands do about NCCL outside the pipeline. */
#ifndef RANKWEAVE_INPUT_SPOOL_NCCL_H
#define RANKWEAVE_INPUT_SPOOL_NCCL_H

#include "input/inputs.h"

/* Adds its operations to spools that go through no pipeline. False after a message. */
bool add_nccl_to_ranks(struct inputs *set);

/* Points to --layout if communicators divide the ranks, but nothing gives those labels. */
void suggest_layout(const struct inputs *set);

#endif
