/* How a job that began with MPI Sessions gets its trace. Starting and ending a session are no
 * collectives of the world, so there is no point at which our messages would be safe. The ranks
 * meet in a file in the spool folder instead, and the last one to exit has the trace written. */
#ifndef RANKWEAVE_MPI_HOST_MEETING_H
#define RANKWEAVE_MPI_HOST_MEETING_H

#include "base/compiler.h"

void meeting_arrive(void) PRIVATE_EXPORT(meeting_arrive);

/* For a job that will gather after all. */
void meeting_cancel(void) PRIVATE_EXPORT(meeting_cancel);

/* Ends recording. */
void meeting_leave(void);

#endif
