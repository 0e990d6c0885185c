/* What mpirun, srun or torchrun tells a process through its environment. */
#ifndef RANKWEAVE_BASE_LAUNCHER_H
#define RANKWEAVE_BASE_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    RUN_NAME_SIZE = 128,
    ANCESTOR_LIMIT = 16 /* how far up we look for a process that this one descends from */
};

/* `rankweave run` passes the run's name on in this, to the processes that its program starts. */
#define RUN_NAME_VARIABLE "RANKWEAVE_PRIVATE_RUN"

/* A rank of a PyTorch job passes on its rank, the job's size and the run's name in the first, and
 * the name of its family in the second. */
#define PARENT_RANK_VARIABLE "RANKWEAVE_PRIVATE_PARENT"
#define PARENT_FAMILY_VARIABLE "RANKWEAVE_PRIVATE_FAMILY"

/* The outermost Python that has imported torch sets this; see _rankweave_torch/roster.py. */
#define OVERSEER_VARIABLE "RANKWEAVE_PRIVATE_OVERSEER"

struct launcher {
    int32_t rank;       /* -1 without a launcher */
    int32_t world_size; /* 0 if unknown */
    /* Fit for a file name. It is the same on all ranks if the launcher has a job id; otherwise
     * on those of one host, or it is made of the time and the pid. */
    char run[RUN_NAME_SIZE];
};

void launcher_detect(struct launcher *launcher);

/* Whether this is a worker of a traced torchrun, in which MPI would be a world of one. */
bool launcher_is_torchrun_alone(void);

/* Whether a script or torchrun has given ranks of their own to more workers than the launcher
 * around it knows of. */
bool launcher_misses_workers(void);

#endif
