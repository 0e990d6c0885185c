/* pmi2_client ABSENT_RANK: starts as an MPI does that uses Slurm's library for PMI-2, with the roll
 * around that on all ranks but one. Each prints its answer, and what it got from its neighbour. */
#include "mpi/roll/pmi_roll.h"

#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    bool takes_part = argc < 2 || strcmp(argv[1], getenv("PMI_RANK")) != 0;
    int spawned, size, rank, program, length;
    char key[32], value[32];
    struct roll roll = {0};

    if (takes_part)
        pmi_roll_begin();
    PMI2_Init(&spawned, &size, &rank, &program);
    snprintf(key, sizeof key, "card-%d", rank);
    PMI2_KVS_Put(key, key);
    PMI2_KVS_Fence();
    bool has_roll = takes_part && pmi_roll_end(&roll);
    bool all_are_present = roll.as_child == ROLL_PRESENT && roll.as_parent == ROLL_PRESENT;

    snprintf(key, sizeof key, "card-%d", (rank + 1) % size);
    PMI2_KVS_Get(NULL, PMI2_ID_NULL, key, value, sizeof value, &length);
    printf("%s %s\n", value, !has_roll ? "unknown" : all_are_present ? "all" : "some");
    return PMI2_Finalize();
}
