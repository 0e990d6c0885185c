/* The exit of a process that has our wrappers, but did not get as far as the gather. */
#ifndef RANKWEAVE_MPI_JOB_PROCESS_EXIT_H
#define RANKWEAVE_MPI_JOB_PROCESS_EXIT_H

/* Call at load time. */
void process_exit_arrange(void);

#endif
