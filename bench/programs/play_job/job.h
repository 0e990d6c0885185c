/* A job of the accuracy benchmark, as one rank sees it. bench/accuracy_job.py writes it. */
#ifndef RANKWEAVE_BENCH_JOB_H
#define RANKWEAVE_BENCH_JOB_H

#include <mpi.h>

enum {
    MAX_RANKS = 64,
    MAX_PHASES = 8,
    MAX_STEPS = 1024,
    MAX_VALUES = 4096
};

/* What a rank does in one step. A planted cause adds the extra part. */
struct work {
    long usual_us, extra_us;
};

struct phase {
    char pattern[32];
    int steps;
    int root;                 /* of rooted collectives, and the master of a farm */
    int dimensions, periodic; /* of the grid in which ranks have neighbours */
    int values;               /* in a message between two ranks */
    int pause_us;             /* between polls */
    int has_local_calls;      /* within the work */
    int ends_in_barrier;
    struct work work[MAX_STEPS][MAX_RANKS]; /* by world rank */
};

struct job {
    int ranks, replicas, phase_count;
    struct phase phases[MAX_PHASES];
};

/* The ranks that play together: all, or one of several blocks that never communicate. */
struct replica {
    MPI_Comm comm;
    int rank, size;
    int world_rank, world_size;
};

/* Ends the process, with a message, unless the file is a job. */
const struct job *read_job(const char *path);

#endif
