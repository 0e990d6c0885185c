/* A process's place in a PyTorch job: its rank, its spool, its clock and its end. */
#ifndef RANKWEAVE_SOURCES_TORCH_RANK_H
#define RANKWEAVE_SOURCES_TORCH_RANK_H

#include "sources/torch/passing_on.h"

#include <stdint.h>

/* Starts recording. 0 if this process is not traced. */
int start_recording(void) FOR_PYTHON(start_recording);
/* `run` is NULL to keep the run's name. An MPI rank stays as it is, and gets 0. */
int become_rank(int32_t rank, int32_t world_size, const char *run) FOR_PYTHON(become_rank);
/* Forgets the samples of a process that only starts the ranks. */
void become_launcher(void) FOR_PYTHON(become_launcher);
/* From now on, time off the CPU is noted around each call. */
void begin_job(void) FOR_PYTHON(begin_job);
/* Stops recording, and leaves the trace to the Python code. */
void end_job(void) FOR_PYTHON(end_job);
/* For a process that has stopped recording, and then fails. */
void note_exit_status(int status) FOR_PYTHON(note_exit_status);

/* As text: rank, world_size, run, host, family, roster, spool, clock, error_stream, is_in_job,
 * has_mpi, gathers, keeps_spool or gather_limit. It lasts until the next call. */
const char *ask(const char *question) FOR_PYTHON(ask);

/* Both are in the terms in which the spool's times will be read. */
int64_t local_ns(void) FOR_PYTHON(local_ns);
void add_marker(int64_t at_ns, int64_t low_ns, int64_t high_ns) FOR_PYTHON(add_marker);

/* Some builds of Python lack os.memfd_create(). */
int create_memory_file(const char *name) FOR_PYTHON(create_memory_file);

void say(const char *text) FOR_PYTHON(say);
/* Only the first rank of each spool folder speaks. */
void say_spools_are_kept(const char *reason) FOR_PYTHON(say_spools_are_kept);

#endif
