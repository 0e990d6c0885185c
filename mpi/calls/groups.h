/* The members of communicators. Each distinct list goes into the spool once, as runs of evenly
 * spaced world ranks, so that a regular layout takes a few bytes however large the job. */
#ifndef RANKWEAVE_MPI_CALLS_GROUPS_H
#define RANKWEAVE_MPI_CALLS_GROUPS_H

#include "mpi/library/library.h"

#include <stdint.h>

struct known_group {
    uint64_t hash;  /* of the members in order */
    uint32_t index; /* in the spool; 0 if memory ran out */
    int size;
};

/* Of `count` members of the group: those with these ranks in it, or with NULL all. */
struct known_group group_of_members(MPI_Group group, const int *members, int count);

/* Also frees the handle. */
struct known_group group_take(MPI_Group group);

#endif
