/* What names mean. Only a reader asks, for a file that does not state the meaning; and a writer of
 * JSON or Perfetto's format, which leaves out a meaning that the names give. */
#ifndef RANKWEAVE_TRACE_MODEL_NAMES_H
#define RANKWEAVE_TRACE_MODEL_NAMES_H

#include "trace/model/model.h"

/* By the conventions that are open to any program and any tool. It is never a call. */
struct meaning meaning_by_convention(const char *name, const char *category);
/* In a trace that rankweave wrote, names also tell calls, samples and scheduling. */
struct meaning meaning_in_own_trace(const char *name, const char *category);
/* `name` starts with "MPI_". */
struct meaning meaning_of_mpi_function(const char *name);

/* For a named track in a trace of release 0.1.0. */
enum track_role track_role_by_name(const char *name);

/* Ignores case, and matches anywhere in the name. '*' stands for any text, and a leading '^' for
 * the start. */
bool kernel_name_matches(const char *pattern, const char *name);

#endif
