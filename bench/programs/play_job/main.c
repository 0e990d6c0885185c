/* Plays a job of the accuracy benchmark.
 *
 *     mpirun -n RANKS play_job FILE
 *
 * Each rank prints its number, and the seconds of the host's clock at which it left MPI_Init and
 * entered MPI_Finalize. */
#include "../timing.h"
#include "patterns.h"

#include <string.h>
#include <sys/prctl.h>

static const struct pattern *find_pattern(const char *name)
{
    static const struct pattern *const lists[] = {collective_patterns, neighbour_patterns,
                                                  polling_patterns,    window_patterns,
                                                  file_patterns,       task_patterns};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (const struct pattern *pattern = lists[i]; pattern->name; pattern++) {
            if (strcmp(pattern->name, name) == 0)
                return pattern;
        }
    }
    fprintf(stderr, "play_job: there is no pattern named %s\n", name);
    exit(2);
}

static struct replica join_replica(const struct job *job)
{
    struct replica replica = {.comm = MPI_COMM_WORLD, .size = job->ranks / job->replicas};
    MPI_Comm_rank(MPI_COMM_WORLD, &replica.world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &replica.world_size);
    if (replica.world_size != job->ranks) {
        fprintf(stderr, "play_job: the job needs %d ranks\n", job->ranks);
        exit(2);
    }
    replica.rank = replica.world_rank % replica.size;
    if (job->replicas > 1)
        MPI_Comm_split(MPI_COMM_WORLD, replica.world_rank / replica.size, 0, &replica.comm);
    return replica;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: mpirun -n RANKS play_job FILE\n", stderr);
        return 2;
    }
    const struct job *job = read_job(argv[1]);
    MPI_Init(&argc, &argv);
    double start = seconds();
    /* By default, the kernel may add 50 us to each sleep. */
    prctl(PR_SET_TIMERSLACK, 1UL);

    struct replica replica = join_replica(job);
    for (int i = 0; i < job->phase_count; i++) {
        const struct phase *phase = &job->phases[i];
        find_pattern(phase->pattern)->play(&replica, phase);
        if (phase->ends_in_barrier)
            MPI_Barrier(replica.comm);
    }

    double end = seconds();
    MPI_Finalize();
    printf("%d %.6f %.6f\n", replica.world_rank, start, end);
    return 0;
}
