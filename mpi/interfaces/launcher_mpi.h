/* Loads an MPI into a process that has none, and so has only its launcher to tell which. */
#ifndef RANKWEAVE_MPI_INTERFACES_LAUNCHER_MPI_H
#define RANKWEAVE_MPI_INTERFACES_LAUNCHER_MPI_H

#include "mpi/interfaces/interfaces.h"

#define MPI_LIBRARY_VARIABLE "RANKWEAVE_MPI_LIBRARY"

/* These return its handle, or NULL with a message. Its symbols are global, as Open MPI's own
 * modules need. They differ where the launcher is neither Open MPI's nor Hydra. */

/* For our commands, to which any interface will do. */
void *launcher_mpi_load(void);

/* For a program from which --as-needed has dropped its MPI. That is rarely Open MPI, whose handles
 * are its variables. */
void *launcher_mpi_load_dropped(void);

#endif
