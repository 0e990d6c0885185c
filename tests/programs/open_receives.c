/* open_receives KIND COUNT: rank 0 sends messages whose sizes tell them apart, and rank 1 leaves
 * receives open while later ones complete. */
#include "../support/seeded.h"
#include "expect.h"

#include <stdbool.h>
#include <string.h>

enum {
    SIZES = 251,
    TAGS = 3
};

static char outgoing[SIZES], (*incoming)[SIZES];
static int posted;

static void send_numbered(int count, int tags)
{
    for (int i = 0; i < count; i++)
        MPI_Send(outgoing, i % SIZES, MPI_CHAR, 1, i % tags, MPI_COMM_WORLD);
}

static MPI_Request post(int source, int tag, bool is_persistent)
{
    MPI_Request request;

    (is_persistent ? MPI_Recv_init : MPI_Irecv)(incoming[posted++], SIZES, MPI_CHAR, source, tag,
                                                MPI_COMM_WORLD, &request);
    if (is_persistent)
        MPI_Start(&request);
    return request;
}

static void finish(MPI_Request request)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
}

/* Receives last for anything from no step to thousands. */
static void scattered(int count)
{
    MPI_Request *due = calloc((size_t)count, sizeof(MPI_Request));

    REQUIRE(due);
    for (int i = 0; i < count; i++)
        due[i] = MPI_REQUEST_NULL;
    for (int i = 0; i < count; i++) {
        MPI_Request request = post(random_below(2) ? MPI_ANY_SOURCE : 0,
                                   random_below(2) ? MPI_ANY_TAG : i % TAGS, !random_below(4));
        int step = i + (int)random_below(INT64_C(1) << random_below(12));

        if (step < count && due[step] == MPI_REQUEST_NULL)
            due[step] = request;
        else
            finish(request);
        if (due[i] != MPI_REQUEST_NULL)
            finish(due[i]);
    }
    free(due);
}

static void freed(int count)
{
    while (posted < count) {
        MPI_Request request = post(MPI_ANY_SOURCE, 0, false);

        if (posted % 100 == 1 || posted % 100 == 2)
            MPI_Request_free(&request);
        else
            finish(request);
    }
}

/* It is for tag 0, of which nothing has been sent yet. */
static void cancel(bool waits)
{
    MPI_Request request = post(0, 0, false);

    MPI_Cancel(&request);
    if (waits)
        finish(request);
    else
        MPI_Request_free(&request);
    posted = 0;
}

int main(int argc, char **argv)
{
    const char *kind = argv[1];
    int count = (int)strtol(argv[2], NULL, 10);
    bool cancels = strncmp(kind, "cancel", 6) == 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(incoming = calloc((size_t)count, sizeof *incoming));
    random_seed(1);
    if (rank && cancels)
        cancel(strcmp(kind, "cancel-and-wait") == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!rank)
        send_numbered(count, strcmp(kind, "freed") == 0 ? 1 : TAGS);
    else if (strcmp(kind, "scattered") == 0)
        scattered(count);
    else if (!cancels)
        freed(count);
    while (rank && posted < count)
        finish(post(0, posted % TAGS, false));
    MPI_Finalize();
    free(incoming);
    return 0;
}
