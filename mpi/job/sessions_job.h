/* The start and the end of a job whose first call is MPI_Session_init. It sends no message of its
 * own; host/meeting.h says why, and how it gets its trace. */
#ifndef RANKWEAVE_MPI_JOB_SESSIONS_JOB_H
#define RANKWEAVE_MPI_JOB_SESSIONS_JOB_H

#include "mpi/library/library.h"

/* False unless this call starts the job. */
bool sessions_job_enter_start(void);

/* Returns `result`. */
int sessions_job_leave_start(int result, const MPI_Session *made);

/* False if the program has left MPI open. */
bool sessions_job_end(void);

#endif
