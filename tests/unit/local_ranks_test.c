#include "base/local_ranks.h"
#include "support/check.h"

#include <stdlib.h>

/* Each launcher runs inside the one before it. */
int main(void)
{
    clearenv();
    CHECK_EQ(local_rank_count(), 0);
    setenv("SLURM_STEP_TASKS_PER_NODE", "2(x30),5,1", 1);
    CHECK_EQ(local_rank_count(), 5);
    setenv("FLUX_JOB_SIZE", "13", 1);
    setenv("FLUX_JOB_NNODES", "2", 1);
    CHECK_EQ(local_rank_count(), 7);
    setenv("PMI_LOCAL_SIZE", "12", 1);
    CHECK_EQ(local_rank_count(), 12);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "1", 1);
    CHECK_EQ(local_rank_count(), 1);
    setenv("LOCAL_WORLD_SIZE", "-3", 1);
    CHECK_EQ(local_rank_count(), 1);
    setenv("OMPI_COMM_WORLD_SIZE", "2", 1);
    setenv("WORLD_SIZE", "2", 1);
    CHECK_EQ(local_rank_count(), 1);
    setenv("WORLD_SIZE", "16", 1);
    CHECK_EQ(local_rank_count(), 0);
    setenv("LOCAL_WORLD_SIZE", "8", 1);
    CHECK_EQ(local_rank_count(), 8);
    return check_result();
}
