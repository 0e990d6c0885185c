/* What names mean. Only a reader asks, for a file that does not state the meaning; and a writer of
 * JSON or Perfetto's format, which leaves out a meaning that the names give. */
#ifndef RANKWEAVE_TRACE_MODEL_NAMES_H
#define RANKWEAVE_TRACE_MODEL_NAMES_H

#include "trace/model/model.h"

/* An instant in OWN_CATEGORY that a writer adds for viewers. It is no event of the model. */
#define TIME_ZERO_NAME "time 0"

/* By the conventions that are open to any program and any tool. It is never a call. */
struct meaning meaning_by_convention(const char *name, const char *category);
/* In a trace that rankweave wrote, names also tell calls, samples and scheduling. */
struct meaning meaning_in_own_trace(const char *name, const char *category);
/* `name` starts with "MPI_" or "MPIX_". */
struct meaning meaning_of_mpi_function(const char *name);

/* Whether a reader of our trace would get the site's meaning from its names. It takes NULL too. */
bool names_give_meaning(const struct site *site);

/* These two are for a trace of release 0.1.0. The second needs the roles of its tracks. */
enum track_role track_role_by_name(const struct thread *thread);
void find_nccl_comms_by_name(struct process *process);

/* Ignores case, and matches anywhere in the name. '*' stands for any text, and a leading '^' for
 * the start. */
bool kernel_name_matches(const char *pattern, const char *name);

#endif
