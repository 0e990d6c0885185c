/* Writes the trace at the end of the job. */
#ifndef RANKWEAVE_MPI_JOB_GATHER_H
#define RANKWEAVE_MPI_JOB_GATHER_H

#include "mpi/library/library.h"

/* All ranks call this. It ends recording, and deletes the spools once the trace is safe. */
void gather_trace(MPI_Comm comm);

#endif
