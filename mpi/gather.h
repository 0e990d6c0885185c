/* Writes the trace at the end of the job. */
#ifndef RANKWEAVE_MPI_GATHER_H
#define RANKWEAVE_MPI_GATHER_H

#include "mpi/library.h"

/* Call at load time: our own path may be relative to a folder that the program will leave. */
void gather_locate_module(void);

/* All ranks call this. It ends recording, and deletes the spools once the trace is safe. */
void gather_trace(MPI_Comm comm);

/* The same for a process that has no MPI and no peers. */
void gather_alone(void);

#endif
