/* The front end for MPI. Each thread that calls MPI is a timeline. Its segments are its calls, and
 * between them its innermost spans. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_CALLS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_CALLS_H

#include "analysis/mpi/call_log.h"
#include "analysis/mpi/totals.h"
#include "analysis/timelines/options.h"
#include "analysis/timelines/timelines.h"

/* All members call it, on started timelines. It also fills in this member's totals, with or without
 * MPI, which saves reading the events again. False if any member has failed. */
MUST_CHECK bool mpi_calls_read(struct timelines *timelines, const struct analysis_options *options,
                               struct totals *totals, struct call_log *calls);

#endif
