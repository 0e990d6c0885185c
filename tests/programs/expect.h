/* Lets a test program say how each of its calls must appear; see tests/support/expectations.py. */
#ifndef RANKWEAVE_TESTS_EXPECT_H
#define RANKWEAVE_TESTS_EXPECT_H

#include <mpi.h>
#include <rankweave.h>
#include <stdio.h>
#include <stdlib.h>

/* Open MPI 5 has these parts of MPI-4, but calls itself 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_PARTITIONS
#define HAS_ISENDRECV
#endif

#define REQUIRE(condition)                                                  \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                        \
        }                                                                   \
    } while (0)

static FILE *expectations;
static int rank, size;

static inline void expect_start(void)
{
    char path[32];

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(path, sizeof path, "expected.%d", rank);
    REQUIRE(expectations = fopen(path, "w"));
}

#define TEXT_OF(code) #code

/* After the call come a format and its values, which list all arguments of the slice, as in
 * "comm=world bytes=8". A negative number means that the argument is absent. */
#define EXPECT(call, ...)                                         \
    do {                                                          \
        fprintf(expectations, "%d@%s@", __LINE__, TEXT_OF(call)); \
        fprintf(expectations, " " __VA_ARGS__);                   \
        fputc('\n', expectations);                                \
        RANKWEAVE_SPAN("expected");                               \
        call;                                                     \
    } while (0)

static inline MPI_Comm named(MPI_Comm comm, const char *name)
{
    MPI_Comm_set_name(comm, name);
    return comm;
}

/* Its ranks differ from the world's, so a rank that is not translated shows. */
static inline MPI_Comm reversed_world(void)
{
    MPI_Comm comm;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    return named(comm, "reversed");
}

/* Between the last rank and all the others. */
static inline MPI_Comm last_against_rest(void)
{
    MPI_Comm side, across;

    MPI_Comm_split(MPI_COMM_WORLD, rank == size - 1, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == size - 1 ? 0 : size - 1, 0, &across);
    MPI_Comm_free(&side);
    return named(across, "across");
}

#endif
