/* wildcards COUNT PATTERN: one rank sends itself messages, and completes their receives out of
 * order. Message n has n % 100 bytes, so that a wrong arrow shows. Prints the CPU seconds that
 * MPI_Finalize took. */
#include "timing.h"

#include <mpi.h>
#include <string.h>

enum {
    SIZE_LIMIT = 100,
    SHUFFLE_PRIME = 7919
};

static char outgoing[SIZE_LIMIT], (*incoming)[SIZE_LIMIT];
static MPI_Request *requests;
static int count, sent;

static void send_message(int tag)
{
    MPI_Send(outgoing, sent++ % SIZE_LIMIT, MPI_CHAR, 0, tag, MPI_COMM_WORLD);
}

static void post(MPI_Request *request, int source, int tag)
{
    MPI_Irecv(incoming[sent], SIZE_LIMIT, MPI_CHAR, source, tag, MPI_COMM_WORLD, request);
    send_message(tag == MPI_ANY_TAG ? sent % 7 : tag);
}

static void wait_for(long index)
{
    MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
}

static void overtake(int tag)
{
    MPI_Request request;

    post(&request, 0, tag);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void post_all(int source, int tag, int tag_step)
{
    for (int i = 0; i < count; i++)
        post(&requests[i], source, tag + i * tag_step);
}

static void reversed(int source, int tag, int tag_step)
{
    post_all(source, tag, tag_step);
    for (int i = count; i--;)
        wait_for(i);
}

/* Each wildcard is overtaken at once, and completes `lifetime` steps later or never. */
static void overtaken(int lifetime)
{
    for (int i = 0; i < count; i++) {
        post(&requests[i], MPI_ANY_SOURCE, 0);
        overtake(0);
        if (i >= lifetime)
            wait_for(i - lifetime);
    }
}

static void communicate(const char *pattern)
{
    if (!strcmp(pattern, "reversed")) {
        reversed(MPI_ANY_SOURCE, 0, 1);
    } else if (!strcmp(pattern, "one-tag")) {
        reversed(MPI_ANY_SOURCE, 0, 0);
    } else if (!strcmp(pattern, "any-tag")) {
        reversed(0, MPI_ANY_TAG, 0);
    } else if (!strcmp(pattern, "shuffled")) {
        post_all(MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        for (long i = 0; i < count; i++)
            wait_for(i * SHUFFLE_PRIME % count);
    } else if (!strcmp(pattern, "sliding")) {
        overtaken(count / 4);
        for (int i = count - count / 4; i < count; i++)
            wait_for(i);
    } else if (!strcmp(pattern, "never")) {
        overtaken(count);
    } else if (!strcmp(pattern, "one-old")) {
        MPI_Request old;
        post(&old, MPI_ANY_SOURCE, MPI_ANY_TAG);
        overtaken(0);
        MPI_Wait(&old, MPI_STATUS_IGNORE);
    } else {
        fprintf(stderr, "no pattern named '%s'\n", pattern);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
}

int main(int argc, char **argv)
{
    count = (int)number_argument(argc, argv, 1);
    requests = calloc((size_t)count, sizeof(MPI_Request));
    incoming = calloc(2 * (size_t)count + 1, sizeof *incoming);
    if (!requests || !incoming)
        return 1;
    MPI_Init(&argc, &argv);
    communicate(argc > 2 ? argv[2] : "");
    clock_t start = clock();
    MPI_Finalize();
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    free(requests);
    free(incoming);
    return 0;
}
