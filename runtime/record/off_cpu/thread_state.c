/* A file of its own, so that the MPI wrappers can take these from librankweave-mpi.
 * mpi/entry/state.h says why. */
#include "record/off_cpu/off_cpu.h"

FAST_THREAD_LOCAL struct stretch stretch;
FAST_THREAD_LOCAL struct account account;
