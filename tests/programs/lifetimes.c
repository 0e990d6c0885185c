/* lifetimes spawn|abort|callback|tail-call|shared-type: jobs that do not simply run from
 * MPI_Init to MPI_Finalize. */
#include "expect.h"

#include <pthread.h>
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

static int send_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return MPI_SUCCESS;
}

/* The send returns straight into MPI. */
static int send_by_tail_call(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

/* Rank 0 sends twice from a callback. */
static void send_within_a_call(MPI_Comm_delete_attr_function *callback)
{
    int key;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    for (int i = 0; i < 2; i++) {
        if (rank == 0) {
            MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
            MPI_Comm_delete_attr(MPI_COMM_SELF, key);
        } else {
            MPI_Recv(&size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* Once the message can be probed for, the send has its type. A new one may then take its handle. */
static void *free_type_and_receive(void *type)
{
    static int received[3];
    MPI_Datatype other;

    MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Type_free(type);
    MPI_Recv(received, 3, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Type_contiguous(1000, MPI_INT, &other);
    return NULL;
}

static int free_type_during_send(void)
{
    MPI_Datatype type;
    pthread_t thread;
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Type_contiguous(3, MPI_INT, &type);
    MPI_Type_commit(&type);
    pthread_create(&thread, NULL, free_type_and_receive, &(MPI_Datatype){type});
    MPI_Ssend((int[3]){0}, 1, type, 0, 0, MPI_COMM_SELF);
    pthread_join(thread, NULL);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "shared-type") == 0)
        return free_type_during_send();
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "abort") == 0)
        abort_job();
    else if (strcmp(argv[1], "callback") == 0)
        send_within_a_call(send_on_delete);
    else if (strcmp(argv[1], "tail-call") == 0)
        send_within_a_call(send_by_tail_call);
    else
        spawn(argv + 2);
    return MPI_Finalize();
}
