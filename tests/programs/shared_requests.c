/* shared_requests hand-over|race|reuse: threads that share requests and channels, on 2 ranks. */
#include "expect.h"
#include "ledger.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum {
    BATCHES = 20,
    BATCH = 32
};

static MPI_Request requests[2][2 * BATCH];
static int64_t payloads[2][2 * BATCH];
static pthread_barrier_t turn;

/* Completes one batch, backwards, while the main thread starts the next. */
static void *complete_batches(void *unused)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        pthread_barrier_wait(&turn);
        for (int i = 2 * BATCH - 1; i >= 0; i--) {
            MPI_Wait(&requests[batch % 2][i], MPI_STATUS_IGNORE);
            if (i % 2)
                ledger_received("MPI_Wait", payloads[batch % 2][i]);
        }
    }
    return unused;
}

static void hand_requests_over(void)
{
    pthread_t completer;

    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&completer, NULL, complete_batches, NULL);
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t *payload = payloads[batch % 2];
        MPI_Request *request = requests[batch % 2];
        for (int i = 0; i < 2 * BATCH; i += 2) {
            ledger_sent("MPI_Isend", payload[i] = ledger_new_id());
            MPI_Isend(&payload[i], 1, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD, &request[i]);
            MPI_Irecv(&payload[i + 1], 1, MPI_INT64_T, i % 3 ? 1 - rank : MPI_ANY_SOURCE, 0,
                      MPI_COMM_WORLD, &request[i + 1]);
        }
        pthread_barrier_wait(&turn);
    }
    pthread_join(completer, NULL);
}

static void *send_synchronously(void *unused)
{
    MPI_Ssend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return unused;
}

/* Rank 1 receives only when both messages are there, so the two sends are sure to overlap. */
static void race_on_one_channel(void)
{
    MPI_Message messages[2];
    pthread_t rival;
    int received;

    if (rank == 0) {
        pthread_create(&rival, NULL, send_synchronously, NULL);
        send_synchronously(NULL);
        pthread_join(rival, NULL);
        MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        return;
    }
    for (int i = 0; i < 2; i++)
        MPI_Mprobe(0, 0, MPI_COMM_WORLD, &messages[i], MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        MPI_Mrecv(&received, 1, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
    MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static MPI_Request held_request;
static int64_t held_payload;

static void stand_aside(void)
{
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
}

static void *wait_slowly(void *unused)
{
    *(void (**)(void))dlsym(RTLD_DEFAULT, "after_wait") = stand_aside;
    MPI_Wait(&held_request, MPI_STATUS_IGNORE);
    ledger_received("MPI_Wait", held_payload);
    return unused;
}

/* A wildcard receive completes in MPI. Before its wrapper learns so, another thread is given its
 * handle and completes that too. Needs linking/slow_wait.c. */
static void reuse_handle_early(void)
{
    static const int tags[] = {0, 0, 1};
    MPI_Request first_handle, request;
    pthread_t waiter;
    int64_t id;

    for (int i = 0; rank == 0 && i < 3; i++) {
        ledger_sent("MPI_Send", id = ledger_new_id());
        MPI_Send(&id, 1, MPI_INT64_T, 1, tags[i], MPI_COMM_WORLD);
    }
    if (rank == 0)
        return;
    MPI_Irecv(&held_payload, 1, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &held_request);
    first_handle = held_request;
    MPI_Recv(&id, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ledger_received("MPI_Recv", id);

    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&waiter, NULL, wait_slowly, NULL);
    pthread_barrier_wait(&turn);
    MPI_Irecv(&id, 1, MPI_INT64_T, 0, 1, MPI_COMM_WORLD, &request);
    puts(request == first_handle ? "reused" : "fresh");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ledger_received("MPI_Wait", id);
    pthread_barrier_wait(&turn);
    pthread_join(waiter, NULL);
}

int main(int argc, char **argv)
{
    int provided;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    REQUIRE(provided == MPI_THREAD_MULTIPLE && argc == 2);
    expect_start();
    ledger_start();
    if (strcmp(argv[1], "race") == 0)
        race_on_one_channel();
    else if (strcmp(argv[1], "reuse") == 0)
        reuse_handle_early();
    else
        hand_requests_over();
    return MPI_Finalize();
}
