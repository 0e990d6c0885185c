/* Tells the user why there is no trace, and what to do about it. */
#ifndef RANKWEAVE_MPI_JOB_FAREWELL_H
#define RANKWEAVE_MPI_JOB_FAREWELL_H

/* Looks, when the process exits, whether there is something to explain. */
void farewell_arrange(void);

#endif
