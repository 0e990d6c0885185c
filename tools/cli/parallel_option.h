/* The option --parallel, which `merge` and `report` have. */
#ifndef RANKWEAVE_CLI_PARALLEL_OPTION_H
#define RANKWEAVE_CLI_PARALLEL_OPTION_H

#include "cli/options.h"
#include "parallel/parallel.h"

#define PARALLEL_OPTION                                                                \
    {                                                                                  \
        "parallel", 'P', NULL, "under mpirun: share the ranks among all its processes" \
    }

/* An exit status, or KEEP_GOING. That of the job is the first process's. */
static inline int status_of_role(enum parallel_role role)
{
    return role == PARALLEL_LEADS    ? KEEP_GOING
           : role == PARALLEL_FAILED ? EXIT_FAILURE
                                     : EXIT_SUCCESS;
}

#endif
