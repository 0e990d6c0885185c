/* Every collective in every form, on 3 ranks. Whatever MPI ignores is null. */
#include "expect.h"
#include "persistent_form.h"

#include <stdbool.h>

#ifdef LARGE_COUNTS
#define FUNCTION(name) MPI_##name##_c
#define PERSISTENT_FUNCTION(name) MPI_##name##_init_c
typedef MPI_Count count;
typedef MPI_Aint offset;
#else
#define FUNCTION(name) MPI_##name
#define PERSISTENT_FUNCTION(name) PERSISTENT_FORM(name)
typedef int count;
typedef int offset;
#endif

#define NO_TYPE MPI_DATATYPE_NULL
#define NONE (-1)

static MPI_Comm comm;
static const char *comm_name;
static MPI_Request request;
static double in[64], out[64];

#define SHOWS(call, root, bytes) EXPECT(call, "comm=%s root=%d bytes=%d", comm_name, root, bytes)
#define WAIT_SHOWS(bytes) SHOWS(MPI_Wait(&request, MPI_STATUS_IGNORE), NONE, bytes)

#ifdef PERSISTENT_FORM
#define PERSISTENT(function, root, bytes, ...)                          \
    SHOWS(function(__VA_ARGS__, MPI_INFO_NULL, &request), root, bytes); \
    SHOWS(MPI_Start(&request), NONE, bytes);                            \
    WAIT_SHOWS(bytes);                                                  \
    MPI_Request_free(&request)
#else
#define PERSISTENT(...)
#endif

#define ALL_FORMS(blocking, nonblocking, root, bytes, ...)                  \
    SHOWS(FUNCTION(blocking)(__VA_ARGS__, comm), root, bytes);              \
    SHOWS(FUNCTION(nonblocking)(__VA_ARGS__, comm, &request), root, bytes); \
    WAIT_SHOWS(bytes);                                                      \
    PERSISTENT(PERSISTENT_FUNCTION(blocking), root, bytes, __VA_ARGS__, comm)

static const count rising[] = {1, 2, 3}, twos[] = {2, 2, 2};
static const offset places[] = {0, 4, 8}, byte_places[] = {0, 32, 64};

static void use(MPI_Comm chosen, const char *name)
{
    comm = named(chosen, name);
    comm_name = name;
}

/* The root is rank 0 of the communicator and rank 2 of the world. */
static void rooted(int own)
{
    bool is_root = own == 0;
    double *root_in = is_root ? in : NULL, *root_out = is_root ? out : NULL;
    MPI_Datatype root_type = is_root ? MPI_INT : NO_TYPE, leaf_type = is_root ? NO_TYPE : MPI_INT;
    const count *root_counts = is_root ? rising : NULL;
    const offset *root_places = is_root ? places : NULL;
    void *in_place = is_root ? MPI_IN_PLACE : in;
    int mine = own + 1, leaf_count = is_root ? 77 : mine;

    ALL_FORMS(Bcast, Ibcast, 2, 24, in, 3, MPI_DOUBLE, 0);
    ALL_FORMS(Reduce, Ireduce, 2, 20, in, root_out, 5, MPI_INT, MPI_SUM, 0);
    ALL_FORMS(Reduce, Ireduce, 2, 20, in_place, root_out, 5, MPI_INT, MPI_SUM, 0);
    ALL_FORMS(Gather, Igather, 2, 8, in, 2, MPI_INT, root_out, 2, root_type, 0);
    ALL_FORMS(Gather, Igather, 2, 8, in_place, is_root ? 77 : 2, leaf_type, root_out, 2, root_type,
              0);
    ALL_FORMS(Gatherv, Igatherv, 2, 4 * mine, in, mine, MPI_INT, root_out, root_counts, root_places,
              root_type, 0);
    ALL_FORMS(Gatherv, Igatherv, 2, 4 * mine, in_place, leaf_count, leaf_type, root_out,
              root_counts, root_places, root_type, 0);
    ALL_FORMS(Scatter, Iscatter, 2, is_root ? 24 : 8, root_in, 2, root_type, out, 2, MPI_INT, 0);
    ALL_FORMS(Scatter, Iscatter, 2, is_root ? 24 : 8, root_out, 2, root_type, in_place,
              is_root ? 77 : 2, leaf_type, 0);
    ALL_FORMS(Scatterv, Iscatterv, 2, is_root ? 24 : 4 * mine, root_in, root_counts, root_places,
              root_type, out, mine, MPI_INT, 0);
    ALL_FORMS(Scatterv, Iscatterv, 2, is_root ? 24 : 4 * mine, root_out, root_counts, root_places,
              root_type, in_place, leaf_count, leaf_type, 0);
}

static void unrooted(int own)
{
    const int mine = own + 1;
    const count all_mine[] = {mine, mine, mine}, symmetric[] = {mine, mine + 1, mine + 2};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[own], types[own], types[own]};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    const offset wide_places[] = {0, 8, 16};

    SHOWS(MPI_Barrier(comm), NONE, NONE);
    SHOWS(MPI_Ibarrier(comm, &request), NONE, NONE);
    WAIT_SHOWS(NONE);
    PERSISTENT(PERSISTENT_FORM(Barrier), NONE, NONE, comm);
    ALL_FORMS(Allreduce, Iallreduce, NONE, 16, in, out, 2, MPI_DOUBLE, MPI_SUM);
    ALL_FORMS(Allreduce, Iallreduce, NONE, 16, MPI_IN_PLACE, out, 2, MPI_DOUBLE, MPI_SUM);
    ALL_FORMS(Scan, Iscan, NONE, 12, in, out, 3, MPI_INT, MPI_SUM);
    ALL_FORMS(Exscan, Iexscan, NONE, 12, in, out, 3, MPI_INT, MPI_SUM);
    ALL_FORMS(Allgather, Iallgather, NONE, 8, in, 2, MPI_INT, out, 2, MPI_INT);
    ALL_FORMS(Allgather, Iallgather, NONE, 8, MPI_IN_PLACE, 77, NO_TYPE, out, 2, MPI_INT);
    ALL_FORMS(Allgatherv, Iallgatherv, NONE, 4 * mine, in, mine, MPI_INT, out, rising, places,
              MPI_INT);
    ALL_FORMS(Allgatherv, Iallgatherv, NONE, 4 * mine, MPI_IN_PLACE, 77, NO_TYPE, out, rising,
              places, MPI_INT);
    ALL_FORMS(Alltoall, Ialltoall, NONE, 24, in, 2, MPI_INT, out, 2, MPI_INT);
    ALL_FORMS(Alltoall, Ialltoall, NONE, 24, MPI_IN_PLACE, 77, NO_TYPE, out, 2, MPI_INT);
    ALL_FORMS(Alltoallv, Ialltoallv, NONE, 12 * mine, in, all_mine, places, MPI_INT, out, rising,
              places, MPI_INT);
    ALL_FORMS(Alltoallv, Ialltoallv, NONE, 12 * (mine + 1), MPI_IN_PLACE, NULL, NULL, NO_TYPE, out,
              symmetric, wide_places, MPI_INT);
    ALL_FORMS(Alltoallw, Ialltoallw, NONE, 26, in, twos, byte_places, types, out, twos, byte_places,
              own_types);
    ALL_FORMS(Alltoallw, Ialltoallw, NONE, 24, MPI_IN_PLACE, NULL, NULL, NULL, out, twos,
              byte_places, ints);
    ALL_FORMS(Reduce_scatter, Ireduce_scatter, NONE, 24, in, out, rising, MPI_INT, MPI_SUM);
    ALL_FORMS(Reduce_scatter_block, Ireduce_scatter_block, NONE, 48, in, out, 2, MPI_DOUBLE,
              MPI_SUM);
}

/* Ranks 0 and 1 face rank 2. Rank 1 is the root, and rank 0 stands by. */
static void across_groups(void)
{
    const int root = (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], shown = rank ? 1 : NONE;
    const int peers = rank == 2 ? 2 : 1, eight = rank ? 8 : 0;
    MPI_Datatype root_type = rank == 1 ? MPI_INT : NO_TYPE,
                 leaf_type = rank == 2 ? MPI_INT : NO_TYPE;
    const count *root_counts = rank == 1 ? twos : NULL;
    const offset *root_places = rank == 1 ? places : NULL;
    /* Exactly as long as the remote group, so that a sanitizer sees a read beyond. */
    count *counts = malloc((size_t)peers * sizeof *counts);

    for (int i = 0; i < peers; i++)
        counts[i] = 2;
    SHOWS(MPI_Barrier(comm), NONE, NONE);
    ALL_FORMS(Bcast, Ibcast, shown, eight, in, 2, MPI_INT, root);
    ALL_FORMS(Reduce, Ireduce, shown, eight, in, out, 2, MPI_INT, MPI_SUM, root);
    ALL_FORMS(Gather, Igather, shown, eight, in, 2, leaf_type, out, 2, root_type, root);
    ALL_FORMS(Gatherv, Igatherv, shown, eight, in, 2, leaf_type, out, root_counts, root_places,
              root_type, root);
    ALL_FORMS(Scatter, Iscatter, shown, eight, in, 2, root_type, out, 2, leaf_type, root);
    ALL_FORMS(Scatterv, Iscatterv, shown, eight, in, root_counts, root_places, root_type, out, 2,
              leaf_type, root);
    ALL_FORMS(Allreduce, Iallreduce, NONE, 8, in, out, 2, MPI_INT, MPI_SUM);
    ALL_FORMS(Allgather, Iallgather, NONE, 8, in, 2, MPI_INT, out, 2, MPI_INT);
    ALL_FORMS(Alltoall, Ialltoall, NONE, 8 * peers, in, 2, MPI_INT, out, 2, MPI_INT);
    ALL_FORMS(Alltoallv, Ialltoallv, NONE, 8 * peers, in, counts, places, MPI_INT, out, counts,
              places, MPI_INT);
    free(counts);
}

static void among_neighbours(int degree)
{
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    const MPI_Aint addresses[] = {0, 32};
    const int one_block = degree ? 8 : 0;

    ALL_FORMS(Neighbor_allgather, Ineighbor_allgather, NONE, one_block, in, 2, MPI_INT, out, 2,
              MPI_INT);
    ALL_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, NONE, one_block, in, 2, MPI_INT, out, twos,
              places, MPI_INT);
    ALL_FORMS(Neighbor_alltoall, Ineighbor_alltoall, NONE, 8 * degree, in, 2, MPI_INT, out, 2,
              MPI_INT);
    ALL_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, NONE, 8 * degree, in, twos, places, MPI_INT,
              out, twos, places, MPI_INT);
    ALL_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, NONE, 8 * degree, in, twos, addresses, ints,
              out, twos, addresses, ints);
}

static void on_topologies(void)
{
    const int others[] = {1, 2}, hub[] = {0}, weights[] = {1, 1};
    MPI_Comm made;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){true}, false, &made);
    use(made, "ring");
    among_neighbours(2);
    MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, false, &made);
    use(made, "star");
    among_neighbours(rank ? 1 : 2);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank ? 1 : 0, hub, weights, rank ? 0 : 2, others,
                                   weights, MPI_INFO_NULL, false, &made);
    use(made, "fan");
    among_neighbours(rank ? 0 : 2);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    expect_start();
    use(reversed_world(), "reversed");
    rooted(size - 1 - rank);
    unrooted(size - 1 - rank);
    use(last_against_rest(), "across");
    across_groups();
    on_topologies();
    return MPI_Finalize();
}
