#include "base/local_ranks.h"

#include "base/compiler.h"
#include "base/launcher.h"

#include <stdlib.h>
#include <string.h>

enum {
    COUNT_LIMIT = 1 << 20
};

/* Slurm lists all hosts, as in "2(x3),4". */
static long largest_in(const char *variable)
{
    long largest = 0;

    for (const char *at = getenv(variable); at; at = strchr(at, ',')) {
        long count = strtol(at += *at == ',', NULL, 10);

        largest = MAX(largest, MIN(count, COUNT_LIMIT));
    }
    return largest;
}

long local_rank_count(void)
{
    /* Innermost launcher first: "mpirun torchrun" has one MPI rank for all workers of a host. */
    static const char *const variables[] = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                            "MPI_LOCALNRANKS",  "MV2_COMM_WORLD_LOCAL_SIZE",
                                            "PMI_LOCAL_SIZE",   "PALS_LOCAL_SIZE"};
    long flux_hosts = largest_in("FLUX_JOB_NNODES");

    if (launcher_misses_workers())
        return largest_in("LOCAL_WORLD_SIZE");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (largest_in(variables[i]))
            return largest_in(variables[i]);
    if (flux_hosts && largest_in("FLUX_JOB_SIZE"))
        return (largest_in("FLUX_JOB_SIZE") + flux_hosts - 1) / flux_hosts;
    return largest_in("SLURM_STEP_TASKS_PER_NODE");
}
