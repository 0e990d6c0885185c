#include "base/local_ranks.h"

#include "base/compiler.h"

#include <stdbool.h>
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

/* Workers that a script has given ranks of their own are more than the launcher around it knows. */
static bool has_own_ranks(void)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                        "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"};

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (largest_in(sizes[i]))
            return getenv("WORLD_SIZE") ? largest_in("WORLD_SIZE") > largest_in(sizes[i])
                                        : getenv("RANK") != NULL;
    return false;
}

long local_rank_count(void)
{
    /* Innermost launcher first: "mpirun torchrun" has one MPI rank for all workers of a host. */
    static const char *const variables[] = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                            "MPI_LOCALNRANKS",  "MV2_COMM_WORLD_LOCAL_SIZE",
                                            "PMI_LOCAL_SIZE",   "PALS_LOCAL_SIZE"};
    long flux_hosts = largest_in("FLUX_JOB_NNODES");

    if (has_own_ranks())
        return largest_in("LOCAL_WORLD_SIZE");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (largest_in(variables[i]))
            return largest_in(variables[i]);
    if (flux_hosts && largest_in("FLUX_JOB_SIZE"))
        return (largest_in("FLUX_JOB_SIZE") + flux_hosts - 1) / flux_hosts;
    return largest_in("SLURM_STEP_TASKS_PER_NODE");
}
