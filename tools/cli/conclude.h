/* `rankweave private-conclude FOLDER RUN OUTCOME` does at the end of a job of PyTorch or MPI
 * Sessions what the gather does in MPI_Finalize. It runs as a process of its own, so that it cannot
 * harm the job.
 */
#ifndef RANKWEAVE_CLI_CONCLUDE_H
#define RANKWEAVE_CLI_CONCLUDE_H

#include "cli/commands.h"

/* FOLDER has the spools, and stdin their paths, each ended by a NUL. OUTCOME is "" if all ranks
 * have ended well, and otherwise says why there will be no trace. The settings come from the
 * environment. */
int conclude_job(struct words words);

#endif
