/* Loses its CPU in known places. Each part ends in a call that no other part makes. */
#include <mpi.h>

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

enum {
    LENGTH_US = 30000
};

static atomic_bool is_done;

static int64_t cpu_us(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static void work(void)
{
    for (int64_t end_us = cpu_us() + LENGTH_US; cpu_us() < end_us;)
        continue;
}

static void *compete(void *unused)
{
    while (!is_done)
        continue;
    return unused;
}

static int sleep_in_call(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    usleep(LENGTH_US);
    return MPI_SUCCESS;
}

static int call_within_finalize(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value;
    MPI_Comm_delete_attr(MPI_COMM_WORLD, *(int *)extra);
    return MPI_SUCCESS;
}

static void share_a_cpu(void)
{
    cpu_set_t one;
    pthread_t rival;
    int number;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&rival, NULL, compete, NULL);
    usleep(LENGTH_US);
    MPI_Comm_rank(MPI_COMM_WORLD, &number);
    work();
    MPI_Topo_test(MPI_COMM_WORLD, &number);
    is_done = 1;
    pthread_join(rival, NULL);
}

/* Time that was lost in many short stretches is not that of a long one. */
static void nap_and_work(void)
{
    int number;

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 500; i++) {
            usleep(50);
            MPI_Comm_rank(MPI_COMM_WORLD, &number);
        }
        usleep(round ? 0 : LENGTH_US);
        MPI_Comm_rank(MPI_COMM_WORLD, &number);
    }
    work();
    MPI_Is_thread_main(&number);
}

/* A cancellation that is pending must not strike in a call that is no cancellation point. */
static int survives_cancellation(void)
{
    int number, state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_cancel(pthread_self());
    usleep(LENGTH_US);
    pthread_setcancelstate(state, &state);
    errno = EDOM;
    MPI_Query_thread(&number);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return errno == EDOM;
}

int main(int argc, char **argv)
{
    int number, sleeping_key, calling_key;

    MPI_Init(&argc, &argv);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sleep_in_call, &sleeping_key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_within_finalize, &calling_key,
                           &sleeping_key);
    MPI_Comm_set_attr(MPI_COMM_WORLD, sleeping_key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, calling_key, NULL);

    usleep(LENGTH_US);
    MPI_Comm_test_inter(MPI_COMM_WORLD, &number);
    MPI_Comm_size(MPI_COMM_WORLD, &number);

    usleep(LENGTH_US);
    for (int i = 0; i < 6; i++) {
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &number, MPI_STATUS_IGNORE);
        usleep(LENGTH_US / 3);
    }
    MPI_Barrier(MPI_COMM_SELF);

    nap_and_work();
    share_a_cpu();
    if (!survives_cancellation())
        return 1;
    usleep(LENGTH_US);
    return MPI_Finalize();
}
