/* Tells the user why there is no trace, and what to do about it. */
#ifndef RANKWEAVE_MPI_FAREWELL_H
#define RANKWEAVE_MPI_FAREWELL_H

/* Looks, when the process exits, whether there is something to explain. */
void farewell_arrange(void);

/* Prints the command that makes a trace of the spools, unless another rank has. `reason` is why
 * they were not gathered. */
void farewell_announce_spools(const char *reason);

#endif
