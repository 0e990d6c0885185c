/* A run's folder is named by the launcher, and that name can repeat: within one Slurm step, under a
 * fixed --rdzv-id, or when a script starts several programs in turn. */
#ifndef RANKWEAVE_INPUT_SPOOL_RUNS_H
#define RANKWEAVE_INPUT_SPOOL_RUNS_H

#include "base/compiler.h"
#include "input/inputs.h"

/* Closes the spools of all but the newest run, and says so. False when memory runs out. */
MUST_CHECK bool keep_newest_run(struct inputs *set);

#endif
