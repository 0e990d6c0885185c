/* Whether the program had threads at work beside the leading one, so that a report can say that it
 * has not seen them. The threads that MPI_Init starts, and ours, do not count. */
#ifndef RANKWEAVE_RECORD_SESSION_OTHER_THREADS_H
#define RANKWEAVE_RECORD_SESSION_OTHER_THREADS_H

#include <stdint.h>
#include <sys/types.h>

/* The fact `openmp`, or NULL. It asks the loader, so call it without the session lock. */
const char *other_threads_openmp(void);

/* Call these with the session lock held. */

/* Before MPI_Init. */
void other_threads_expect_mpi(void);
void other_threads_begin(void);
/* Sets the facts. `leader_ns` is the leading thread's CPU time since the begin. */
void other_threads_end(pid_t leader, int64_t leader_ns, const char *openmp);

#endif
