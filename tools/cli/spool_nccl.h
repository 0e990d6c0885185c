/* Adds NCCL's operations to spools that go through no pipeline. */
#ifndef RANKWEAVE_CLI_SPOOL_NCCL_H
#define RANKWEAVE_CLI_SPOOL_NCCL_H

#include "cli/inputs.h"

/* False after a message. */
bool add_nccl_to_ranks(struct inputs *set);

#endif
