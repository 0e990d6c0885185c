/* The neighbours of a rank, in a line or a plane. */
#ifndef RANKWEAVE_BENCH_GRID_H
#define RANKWEAVE_BENCH_GRID_H

#include "job.h"

enum {
    MAX_SIDES = 4
};

/* A message that leaves by one side arrives at the opposite one. Its tag is the side that it left
 * by. */
struct grid {
    MPI_Comm comm;
    int sides;
    int neighbours[MAX_SIDES]; /* MPI_PROC_NULL beyond an edge */
};

static inline int opposite(int side)
{
    return side ^ 1;
}

/* Collective. The caller frees `comm`. */
static inline struct grid make_grid(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = {.sides = 2 * phase->dimensions};
    int extents[2] = {0, 0}, periodic[2] = {phase->periodic, phase->periodic};
    MPI_Dims_create(replica->size, phase->dimensions, extents);
    MPI_Cart_create(replica->comm, phase->dimensions, extents, periodic, 0, &grid.comm);
    for (int side = 0; side < grid.sides; side += 2)
        MPI_Cart_shift(grid.comm, side / 2, 1, &grid.neighbours[side], &grid.neighbours[side + 1]);
    return grid;
}

#endif
