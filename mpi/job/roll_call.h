/* Decides whether all ranks are traced. Until that is known no collective of ours is safe, because
 * it would match the first one of an untraced rank's program. */
#ifndef RANKWEAVE_MPI_JOB_ROLL_CALL_H
#define RANKWEAVE_MPI_JOB_ROLL_CALL_H

#include "mpi/roll/roll.h"

/* A rank that is willing to communicate calls these around the real MPI_Init. The others count as
 * absent. All that get ROLL_PRESENT can rely on every rank getting it. */
void roll_call_begin(void);

/* Whether the launcher is one that can be asked. */
bool roll_call_is_possible(void);
enum roll_answer roll_call_end(bool has_started);

/* Takes the rank off the roll, lest a later program of the same launch count it. A rank that
 * communicates calls this after a collective that waits for all, so that all have looked. */
void roll_call_withdraw(void);

#endif
