/* lifetimes spawn|abort|sessions: jobs that do not simply run from MPI_Init to MPI_Finalize. */
#include "expect.h"

#include <string.h>

/* lifetimes spawn LAUNCHER...: the child is started through these words. */
static void spawn(char **command)
{
    MPI_Comm across, merged;
    int number = 41, sum;

    MPI_Comm_get_parent(&across);
    int is_child = across != MPI_COMM_NULL;
    if (is_child) {
        MPI_Recv(&number, 1, MPI_INT, 0, 0, across, MPI_STATUS_IGNORE);
    } else {
        MPI_Comm_spawn(command[0], command + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &across,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(&number, 1, MPI_INT, 0, 0, across);
    }
    MPI_Intercomm_merge(across, is_child, &merged);
    MPI_Allreduce(&number, &sum, 1, MPI_INT, MPI_SUM, merged);
    if (!is_child)
        printf("%d\n", sum);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&across);
}

static void abort_job(void)
{
    int number = 0;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Abort(MPI_COMM_WORLD, 9);
}

static int use_sessions(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&(int){1}, &size, 1, MPI_INT, MPI_SUM, comm);
    printf("%d\n", size);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
#endif
    return 0;
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "sessions") == 0)
        return use_sessions();
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "abort") == 0)
        abort_job();
    else
        spawn(argv + 2);
    return MPI_Finalize();
}
