/* Loads an MPI into a process that has none, and so has only its launcher to tell which. */
#ifndef RANKWEAVE_MPI_INTERFACES_LAUNCHER_MPI_H
#define RANKWEAVE_MPI_INTERFACES_LAUNCHER_MPI_H

#include "mpi/interfaces/interfaces.h"

#define MPI_LIBRARY_VARIABLE "RANKWEAVE_MPI_LIBRARY"

/* Returns its handle, or NULL with a message. Its symbols are global, as Open MPI's own modules
 * need. Unless the launcher is Open MPI's or Hydra, `preferred` is tried first if it is built. */
void *launcher_mpi_load(enum interface_kind preferred);

#endif
