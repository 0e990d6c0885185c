/* hang KIND: gets four ranks stuck in one way or another, mostly with rank 2 to blame. */
#include <rankweave.h>

#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int rank, value;

static void stay_busy(void)
{
    RANKWEAVE_SPAN("load data");
    for (;;)
        pause();
}

static void receive_from(int source)
{
    MPI_Recv(&value, 1, MPI_INT, source, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void sum(MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
}

static void absent(void)
{
    if (rank == 2)
        stay_busy();
    sum(MPI_COMM_WORLD);
}

static void elsewhere(void)
{
    if (rank == 2)
        receive_from(0);
    sum(MPI_COMM_WORLD);
}

static void finalizes(void)
{
    if (rank != 2)
        sum(MPI_COMM_WORLD);
}

/* Rank 2's broadcast returns, and it gets stuck only afterwards. */
static void mismatch(void)
{
    if (rank == 2) {
        MPI_Bcast(&value, 0, MPI_INT, 2, MPI_COMM_WORLD);
        receive_from(0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 hangs off the cycle 1 -> 2 -> 3 -> 1, each link of which waits in another way. */
static void cycle(void)
{
    MPI_Request requests[2];
    int other;

    if (rank == 1)
        MPI_Ssend(&value, 1, MPI_INT, 2, 99, MPI_COMM_WORLD);
    if (rank == 2) {
        MPI_Irecv(&other, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&value, 1, MPI_INT, 3, 7, MPI_COMM_WORLD, &requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    }
    receive_from(1);
}

static void dies(void)
{
    RANKWEAVE_SPAN("solve");
    if (rank == 2) {
        usleep(1500000);
        raise(SIGKILL);
    }
    sum(MPI_COMM_WORLD);
}

/* Rank 3 polls for rank 2, and holds up a subgroup with rank 1, whom rank 0 waits for. */
static void chain(void)
{
    MPI_Request request;
    MPI_Comm odd;

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &odd);
    MPI_Comm_set_name(odd, "odd\033[2J");
    if (rank == 0)
        receive_from(1);
    if (rank == 2)
        stay_busy();
    if (rank == 3) {
        MPI_Irecv(&value, 1, MPI_INT, 2, 7, MPI_COMM_WORLD, &request);
        for (int done = 0; !done; usleep(100))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    sum(odd);
}

/* A receive that each expects of the other, after enough traffic to wrap a flight recorder. */
static void late_cycle(void)
{
    for (int i = 0; i < (rank < 2 ? 40000 : 0); i++) {
        if (rank == i % 2)
            MPI_Send(&value, 1, MPI_INT, !rank, 7, MPI_COMM_WORLD);
        else
            receive_from(!rank);
        for (int span = 0; span < 3 * rank; span++) {
            RANKWEAVE_SPAN("uneven");
        }
    }
    receive_from(rank ? 0 : 1);
}

static void hidden_cycle(void)
{
    MPI_Pcontrol(0);
    receive_from(rank ? 0 : 1);
}

/* Rank 2 is in no call, whatever the categories and names of its spans. */
static void disguised(void)
{
    RANKWEAVE_SPAN_IN("mpi", "halo");
    if (rank == 2) {
        RANKWEAVE_SPAN_IN("mpi", "MPI_Finalize");
        stay_busy();
    }
    sum(MPI_COMM_WORLD);
}

/* Rank 0 waits for six messages of ranks 1 and 2, of which those of rank 1 come. */
static void many(void)
{
    MPI_Request requests[6];
    int values[6];

    for (int i = 0; i < 6; i++) {
        if (rank == 0)
            MPI_Irecv(&values[i], 1, MPI_INT, 1 + i % 2, i, MPI_COMM_WORLD, &requests[i]);
        if (rank == 1 && i % 2 == 0)
            MPI_Send(&value, 1, MPI_INT, 0, i, MPI_COMM_WORLD);
    }
    if (rank == 0)
        MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
    if (rank == 2)
        stay_busy();
    receive_from(0);
}

/* Works until a file named "stop" appears. */
static void healthy(void)
{
    for (value = 0; !value; usleep(200)) {
        RANKWEAVE_SPAN("step");
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % 4, 0, (rank + 3) % 4, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        value = access("stop", F_OK) == 0;
        sum(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"absent", absent},         {"elsewhere", elsewhere},
                 {"finalizes", finalizes},   {"mismatch", mismatch},
                 {"cycle", cycle},           {"dies", dies},
                 {"chain", chain},           {"healthy", healthy},
                 {"late_cycle", late_cycle}, {"hidden_cycle", hidden_cycle},
                 {"disguised", disguised},   {"many", many}};
    RANKWEAVE_SPAN("main");

    /* Never outlives a test that fails to end it. */
    alarm(120);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 3; i++)
        sum(MPI_COMM_WORLD);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run();
    return MPI_Finalize();
}
