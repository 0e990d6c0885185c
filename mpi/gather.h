/* Writes the trace at the end of the job. */
#ifndef RANKWEAVE_MPI_GATHER_H
#define RANKWEAVE_MPI_GATHER_H

#include "mpi/library.h"

/* Call at load time: our own path may be relative to a folder that the program will leave. */
void gather_locate_module(void);

/* All ranks call this. It ends recording, and deletes the spools once the trace is safe. */
void gather_trace(MPI_Comm comm);

/* Once all destructors have run, loading a library would initialise those it needs a second time.
 * Whoever may gather that late calls this before. */
void gather_load_module_early(void);

/* The same as gather_trace(), for a process that has no MPI and no peers. */
void gather_alone(void);

#endif
