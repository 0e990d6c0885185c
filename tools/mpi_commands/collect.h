#ifndef RANKWEAVE_MPI_COMMANDS_COLLECT_H
#define RANKWEAVE_MPI_COMMANDS_COLLECT_H

/* Returns the exit status. */
int collect_spools(const char *spool, const char *target);

#endif
