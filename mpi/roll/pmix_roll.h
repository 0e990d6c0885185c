/* The roll under a launcher that speaks PMIx: Open MPI's, or `srun --mpi=pmix`.
 *
 * An MPI may carry a PMIx library of its own, and a second one in the process could break it. So we
 * load none. We stand in for a few PMIx functions, and add our key to the first that the MPI
 * publishes, through the library that it calls. */
#ifndef RANKWEAVE_MPI_ROLL_PMIX_ROLL_H
#define RANKWEAVE_MPI_ROLL_PMIX_ROLL_H

#include "mpi/roll/roll.h"

void pmix_roll_begin(void) PRIVATE_EXPORT(pmix_roll_begin);
/* Whether our key was published meanwhile. */
bool pmix_roll_end(void) PRIVATE_EXPORT(pmix_roll_end);

enum roll_answer pmix_roll_look_up(int rank) PRIVATE_EXPORT(pmix_roll_look_up);
void pmix_roll_withdraw(void) PRIVATE_EXPORT(pmix_roll_withdraw);

#endif
