#include "job.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_within(int value, int least, int most)
{
    return value >= least && value <= most;
}

static bool read_phase(FILE *file, const struct job *job, struct phase *phase)
{
    if (fscanf(file, "%31s %d %d %d %d %d %d %d %d", phase->pattern, &phase->steps, &phase->root,
               &phase->dimensions, &phase->periodic, &phase->values, &phase->pause_us,
               &phase->has_local_calls, &phase->ends_in_barrier) != 9 ||
        !is_within(phase->steps, 1, MAX_STEPS) || !is_within(phase->dimensions, 1, 2) ||
        !is_within(phase->root, 0, job->ranks / job->replicas - 1) ||
        !is_within(phase->values, 1, MAX_VALUES))
        return false;
    for (int step = 0; step < phase->steps; step++) {
        for (int rank = 0; rank < job->ranks; rank++) {
            struct work *work = &phase->work[step][rank];
            if (fscanf(file, "%ld+%ld", &work->usual_us, &work->extra_us) != 2)
                return false;
        }
    }
    return true;
}

const struct job *read_job(const char *path)
{
    static struct job job;
    FILE *file = fopen(path, "r");
    bool is_valid =
        file && fscanf(file, "%d %d %d", &job.ranks, &job.replicas, &job.phase_count) == 3 &&
        is_within(job.ranks, 2, MAX_RANKS) && is_within(job.replicas, 1, job.ranks / 2) &&
        job.ranks % job.replicas == 0 && is_within(job.phase_count, 1, MAX_PHASES);
    for (int i = 0; is_valid && i < job.phase_count; i++)
        is_valid = read_phase(file, &job, &job.phases[i]);
    if (!is_valid) {
        fprintf(stderr, "play_job: cannot read a job from %s\n", path);
        exit(2);
    }
    fclose(file);
    return &job;
}
