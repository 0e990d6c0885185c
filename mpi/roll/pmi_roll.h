/* The roll under a launcher that speaks PMI-1 or PMI-2 on the socket $PMI_FD: MPICH's Hydra, or
 * `srun --mpi=pmi2`.
 *
 * The MPI's client is built into it, and a launcher takes only one greeting on that socket. So for
 * the length of MPI_Init a thread of ours stands between the two. It passes everything on, adds our
 * key after the MPI's greeting, and looks the others up right after the MPI's first barrier. */
#ifndef RANKWEAVE_MPI_ROLL_PMI_ROLL_H
#define RANKWEAVE_MPI_ROLL_PMI_ROLL_H

#include "mpi/roll/roll.h"

void pmi_roll_begin(void) PRIVATE_EXPORT(pmi_roll_begin);
/* Gives the MPI its socket back. False if there is no such launcher, or it cannot say. */
bool pmi_roll_end(struct roll *roll) PRIVATE_EXPORT(pmi_roll_end);

#endif
