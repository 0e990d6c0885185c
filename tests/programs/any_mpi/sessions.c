/* sessions WAY: in each of ten steps, rank 1 sleeps and all meet on a communicator of a session.
 *
 *     once     one session
 *     again    a second one after the first has ended
 *     overlap  a second one beside the first, which outlasts it
 *     world    MPI_Init too, after the session has begun
 *     open     the session is never ended */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static MPI_Session begin(void)
{
    MPI_Session session;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static void work_in(MPI_Session session, const char *tag)
{
    MPI_Group group;
    MPI_Comm whole, reversed;
    int rank, size, sum = 0, received;

    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &whole);
    MPI_Comm_rank(whole, &rank);
    MPI_Comm_size(whole, &size);
    MPI_Comm_split(whole, 0, -rank, &reversed);
    for (int step = 0; step < 10; step++) {
        usleep(rank == 1 ? 40000 : 2000);
        MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, whole);
    }
    /* In `reversed`, a rank's number is that of its partner in the world. */
    MPI_Sendrecv(&rank, 1, MPI_INT, rank, 5, &received, 1, MPI_INT, rank, 5, reversed,
                 MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("%d %d\n", sum, received);
    MPI_Group_free(&group);
    MPI_Comm_disconnect(&reversed);
    MPI_Comm_disconnect(&whole);
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    MPI_Session session = begin();

    if (!strcmp(way, "world")) {
        MPI_Init(NULL, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    work_in(session, "first");
    if (!strcmp(way, "overlap")) {
        MPI_Session second = begin();

        work_in(second, "second");
        MPI_Session_finalize(&session);
        work_in(session = second, "third");
    }
    if (!strcmp(way, "again")) {
        MPI_Session_finalize(&session);
        work_in(session = begin(), "second");
    }
    if (!strcmp(way, "world"))
        MPI_Finalize();
    return strcmp(way, "open") ? MPI_Session_finalize(&session) : 0;
}
