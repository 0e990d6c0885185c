/* What happens at MPI_Init and MPI_Finalize. */
#ifndef RANKWEAVE_MPI_JOB_LIFECYCLE_H
#define RANKWEAVE_MPI_JOB_LIFECYCLE_H

#include "mpi/library/library.h"

/* False if this call is none of our business, or if the job is to run untraced. */
bool lifecycle_enter_init(enum function function, const void *frame);

/* Returns `result`. */
int lifecycle_leave_init(int result);

void lifecycle_enter_finalize(const void *frame);

/* Returns `result`. */
int lifecycle_leave_finalize(int result);

/* The steps that a job of MPI Sessions takes too. */
void lifecycle_prepare_recording(void);
void lifecycle_begin_recording(void);
void lifecycle_end_recording(void);

#endif
