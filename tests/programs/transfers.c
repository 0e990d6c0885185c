/* Messages, one-sided calls and file access on 2 ranks, with the cases that trip tracers up. */
#include "expect.h"
#include "ledger.h"

#define IGNORE MPI_STATUS_IGNORE

static MPI_Comm comm;
static int other;   /* in the world */
static int partner; /* in `comm` */
static int64_t in[64], out[64];
static MPI_Request request;

#define MESSAGE(call, tag, bytes) \
    EXPECT(call, "comm=reversed peer=%d tag=%d bytes=%lld", other, tag, (long long)(bytes))

static int64_t *fresh(int64_t *buffer, const char *function)
{
    ledger_sent(function, *buffer = ledger_new_id());
    return buffer;
}

static void send_words(int count, int tag)
{
    MPI_Bsend(fresh(out, "MPI_Bsend"), count, MPI_INT64_T, partner, tag, comm);
}

static void wildcards_show_what_arrived(void)
{
    send_words(3, 5);
    MESSAGE(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, IGNORE), 5, 24);
    MESSAGE(MPI_Recv(in, 64, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, IGNORE), 5, 24);
    ledger_received("MPI_Recv", *in);

    send_words(2, 6);
    EXPECT(MPI_Irecv(in, 64, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request),
           "comm=reversed bytes=512");
    MESSAGE(MPI_Wait(&request, IGNORE), 6, 16);
    ledger_received("MPI_Wait", *in);
}

static void matched_probes(void)
{
    MPI_Message first, second;

    send_words(1, 7);
    send_words(2, 7);
    MESSAGE(MPI_Mprobe(MPI_ANY_SOURCE, 7, comm, &first, IGNORE), 7, 8);
    MESSAGE(MPI_Mprobe(partner, MPI_ANY_TAG, comm, &second, IGNORE), 7, 16);
    MESSAGE(MPI_Mrecv(in, 64, MPI_INT64_T, &second, IGNORE), 7, 16);
    ledger_received("MPI_Mrecv", *in);
    MESSAGE(MPI_Imrecv(in, 1, MPI_INT64_T, &first, &request), 7, 8);
    MESSAGE(MPI_Wait(&request, IGNORE), 7, 8);
    ledger_received("MPI_Wait", *in);

    MPI_Mprobe(MPI_PROC_NULL, 0, comm, &first, IGNORE);
    REQUIRE(first == MPI_MESSAGE_NO_PROC);
    EXPECT(MPI_Mrecv(in, 1, MPI_INT64_T, &first, IGNORE));
}

static void persistent_requests(void)
{
    MPI_Request both[2];

    MESSAGE(MPI_Recv_init(in, 8, MPI_INT64_T, partner, 8, comm, &both[0]), 8, 64);
    MESSAGE(MPI_Send_init(out, 2, MPI_INT64_T, partner, 8, comm, &both[1]), 8, 16);
    for (int i = 0; i < 3; i++) {
        EXPECT(MPI_Wait(&both[0], IGNORE));
        fresh(out, "MPI_Startall");
        EXPECT(MPI_Startall(2, both));
        MESSAGE(MPI_Wait(&both[1], IGNORE), 8, 16);
        MESSAGE(MPI_Wait(&both[0], IGNORE), 8, 16);
        ledger_received("MPI_Wait", *in);
    }
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}

static void nobody_and_nothing(void)
{
    MPI_Request none[40];
    int index, count, flag, indices[40];

    EXPECT(MPI_Send(out, 0, MPI_INT, MPI_PROC_NULL, 1, comm), "comm=reversed tag=1 bytes=0");
    EXPECT(MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 1, comm, IGNORE), "comm=reversed tag=1");
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 1, comm, &request);
    EXPECT(MPI_Wait(&request, IGNORE));
    for (int i = 0; i < 40; i++)
        none[i] = MPI_REQUEST_NULL;
    for (int length = 0; length <= 40; length += 20) {
        EXPECT(MPI_Waitall(length, none, MPI_STATUSES_IGNORE));
        EXPECT(MPI_Waitany(length, none, &index, IGNORE));
        EXPECT(MPI_Waitsome(length, none, &count, indices, MPI_STATUSES_IGNORE));
        REQUIRE(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
        EXPECT(MPI_Testany(length, none, &index, &flag, IGNORE));
        EXPECT(MPI_Testsome(length, none, &count, indices, MPI_STATUSES_IGNORE));
        REQUIRE(flag && index == MPI_UNDEFINED && count == MPI_UNDEFINED);
    }
}

/* Sends that are complete at once may all get the same handle. A wait must then show no arguments
 * rather than those of another send. */
static void shared_handles(void)
{
    MPI_Request sends[3];

    for (int i = 0; i < 3; i++)
        MPI_Isend(fresh(&out[i], "MPI_Isend"), 1, MPI_INT64_T, partner, 20 + i, comm, &sends[i]);
    for (int i = 0; i < 3; i++) {
        MPI_Recv(in, 1, MPI_INT64_T, partner, 20 + i, comm, IGNORE);
        ledger_received("MPI_Recv", *in);
    }
    int is_shared[3];
    for (int i = 0; i < 3; i++)
        is_shared[i] = sends[i] == sends[(i + 1) % 3] || sends[i] == sends[(i + 2) % 3];
    for (int i = 0; i < 3; i++) {
        if (is_shared[i])
            EXPECT(MPI_Wait(&sends[i], IGNORE));
        else
            MESSAGE(MPI_Wait(&sends[i], IGNORE), 20 + i, 8);
    }
}

static void freed_while_pending(void)
{
    MPI_Datatype pair;
    MPI_Comm copy;

    MPI_Comm_dup(comm, &copy);
    MPI_Type_contiguous(2, MPI_INT64_T, &pair);
    MPI_Type_commit(&pair);
    MPI_Irecv(in, 4, pair, MPI_ANY_SOURCE, 9, named(copy, "copy"), &request);
    MPI_Send(fresh(out, "MPI_Send"), 1, pair, partner, 9, copy);
    MPI_Type_free(&pair);
    EXPECT(MPI_Comm_free(&copy), "comm=copy");
    EXPECT(MPI_Wait(&request, IGNORE), "comm=copy peer=%d tag=9 bytes=16", other);
    ledger_received("MPI_Wait", *in);
}

static void beyond_four_gibibytes(void)
{
    MPI_Datatype gibibyte;

    /* It reads one byte again and again, and nobody receives it. */
    MPI_Type_vector(1 << 30, 1, 0, MPI_BYTE, &gibibyte);
    MPI_Type_commit(&gibibyte);
    MESSAGE(MPI_Send_init(out, 5, gibibyte, partner, 1, comm, &request), 1, 5LL << 30);
    MPI_Request_free(&request);
    MPI_Datatype six;
    MPI_Type_contiguous(6, gibibyte, &six);
    MPI_Type_commit(&six);
    MESSAGE(MPI_Send_init(out, 1, six, partner, 1, comm, &request), 1, 6LL << 30);
    MPI_Request_free(&request);
#if MPI_VERSION >= 4
    MESSAGE(MPI_Send_init_c(out, 7LL << 30, MPI_BYTE, partner, 1, comm, &request), 1, 7LL << 30);
    MPI_Request_free(&request);
#endif
    MPI_Type_free(&six);
    MPI_Type_free(&gibibyte);
}

/* MPICH does not tell how much an MPI_Isendrecv has received. */
#ifdef MPICH_NUMVERSION
#define EXCHANGED(bytes) (-1)
#else
#define EXCHANGED(bytes) (bytes)
#endif

static void newer_calls(void)
{
#if MPI_VERSION >= 4
    MESSAGE(MPI_Irecv_c(in, 4, MPI_INT64_T, partner, 10, comm, &request), 10, 32);
    fresh(out, "MPI_Send_c");
    MESSAGE(MPI_Send_c(out, 3, MPI_INT64_T, partner, 10, comm), 10, 24);
    MESSAGE(MPI_Wait(&request, IGNORE), 10, 24);
    ledger_received("MPI_Wait", *in);
#endif
#ifdef HAS_ISENDRECV
    fresh(out, "MPI_Isendrecv");
    MESSAGE(MPI_Isendrecv(out, 2, MPI_INT64_T, partner, 11, in, 2, MPI_INT64_T, partner, 11, comm,
                          &request),
            11, 16);
    MESSAGE(MPI_Wait(&request, IGNORE), 11, EXCHANGED(16));
    ledger_received("MPI_Wait", *in);
    fresh(in, "MPI_Isendrecv_replace");
    MESSAGE(MPI_Isendrecv_replace(in, 1, MPI_INT64_T, partner, 12, partner, 12, comm, &request), 12,
            8);
    MESSAGE(MPI_Wait(&request, IGNORE), 12, EXCHANGED(8));
    ledger_received("MPI_Wait", *in);
#endif
}

/* A plain message with the same envelope overtakes the partitioned one. */
static void partitions(void)
{
#ifdef HAS_PARTITIONS
    static int64_t parts[8];

    if (rank == 0)
        MESSAGE(
            MPI_Psend_init(parts, 4, 2, MPI_INT64_T, partner, 13, comm, MPI_INFO_NULL, &request),
            13, 64);
    else
        MESSAGE(
            MPI_Precv_init(parts, 4, 2, MPI_INT64_T, partner, 13, comm, MPI_INFO_NULL, &request),
            13, 64);
    for (int i = 0; i < 2; i++) {
        if (rank == 0) {
            send_words(1, 13);
            fresh(parts, "MPI_Start");
        }
        MESSAGE(MPI_Start(&request), 13, 64);
        if (rank == 0)
            MPI_Pready_range(0, 3, request);
        MESSAGE(MPI_Wait(&request, IGNORE), 13, 64);
        if (rank == 1) {
            ledger_received("MPI_Wait", *parts);
            MPI_Recv(in, 1, MPI_INT64_T, partner, 13, comm, IGNORE);
            ledger_received("MPI_Recv", *in);
        }
    }
    MPI_Request_free(&request);
#endif
}

#define REACHES(call, bytes) EXPECT(call, "comm=halo peer=%d bytes=%d", other, bytes)

static void one_sided(void)
{
    int64_t *base;
    MPI_Win window;

    EXPECT(MPI_Win_allocate(512, 8, MPI_INFO_NULL, comm, &base, &window), "comm=reversed");
    EXPECT(MPI_Win_set_name(window, "halo"), "comm=halo");
    EXPECT(MPI_Win_fence(0, window), "comm=halo");
    REACHES(MPI_Put(out, 2, MPI_INT64_T, partner, 0, 2, MPI_INT64_T, window), 16);
    REACHES(MPI_Get(in, 3, MPI_INT64_T, partner, 4, 3, MPI_INT64_T, window), 24);
    REACHES(MPI_Accumulate(out, 4, MPI_INT64_T, partner, 8, 4, MPI_INT64_T, MPI_SUM, window), 32);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    EXPECT(MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window), "comm=halo peer=%d exclusive=False",
           other);
    REACHES(MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT64_T, partner, 0, 2,
                               MPI_INT64_T, MPI_NO_OP, window),
            16);
    REACHES(MPI_Fetch_and_op(out, in + 2, MPI_INT64_T, partner, 2, MPI_SUM, window), 8);
    REACHES(MPI_Compare_and_swap(out, out + 1, in + 3, MPI_INT, partner, 3, window), 4);
    REACHES(MPI_Win_flush(partner, window), -1);
    REACHES(MPI_Rput(out, 1, MPI_INT64_T, partner, 4, 1, MPI_INT64_T, window, &request), 8);
    MPI_Wait(&request, IGNORE);
    REACHES(MPI_Rget(in, 2, MPI_INT64_T, partner, 5, 2, MPI_INT64_T, window, &request), 16);
    MPI_Wait(&request, IGNORE);
    REACHES(
        MPI_Raccumulate(out, 3, MPI_INT64_T, partner, 8, 3, MPI_INT64_T, MPI_SUM, window, &request),
        24);
    MPI_Wait(&request, IGNORE);
    REACHES(MPI_Rget_accumulate(out, 4, MPI_INT64_T, in, 4, MPI_INT64_T, partner, 12, 4,
                                MPI_INT64_T, MPI_SUM, window, &request),
            32);
    MPI_Wait(&request, IGNORE);
    REACHES(MPI_Win_unlock(partner, window), -1);
    EXPECT(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, window), "comm=halo peer=%d exclusive=True",
           other);
    MPI_Win_unlock(partner, window);
    MPI_Barrier(comm);
    EXPECT(MPI_Win_lock_all(0, window), "comm=halo exclusive=False");
    EXPECT(MPI_Win_flush_all(window), "comm=halo");
    EXPECT(MPI_Win_sync(window), "comm=halo");
    EXPECT(MPI_Win_unlock_all(window), "comm=halo");
    EXPECT(MPI_Win_free(&window), "comm=halo");
}

/* MPI's own calls within these must not show. */
#define FILE_FORMS(verb, buffer)                                                                \
    EXPECT(MPI_File_##verb(file, buffer, 1, MPI_INT, IGNORE), "comm=file bytes=4");             \
    EXPECT(MPI_File_##verb##_all(file, buffer, 2, MPI_INT, IGNORE), "comm=file bytes=8");       \
    EXPECT(MPI_File_##verb##_at(file, 8, buffer, 3, MPI_INT, IGNORE), "comm=file bytes=12");    \
    EXPECT(MPI_File_##verb##_at_all(file, 64 * rank, buffer, 4, MPI_INT, IGNORE),               \
           "comm=file bytes=16");                                                               \
    EXPECT(MPI_File_##verb##_shared(file, buffer, 5, MPI_INT, IGNORE), "comm=file bytes=20");   \
    EXPECT(MPI_File_##verb##_ordered(file, buffer, 6, MPI_INT, IGNORE), "comm=file bytes=24");  \
    EXPECT(MPI_File_##verb##_all_begin(file, buffer, 7, MPI_INT), "comm=file bytes=28");        \
    EXPECT(MPI_File_##verb##_all_end(file, buffer, IGNORE), "comm=file");                       \
    EXPECT(MPI_File_i##verb##_at(file, 0, buffer, 8, MPI_INT, &request), "comm=file bytes=32"); \
    EXPECT(MPI_Wait(&request, IGNORE));                                                         \
    EXPECT(MPI_File_i##verb(file, buffer, 9, MPI_INT, &request), "comm=file bytes=36");         \
    EXPECT(MPI_Wait(&request, IGNORE))

static void file_access(void)
{
    MPI_File file;

    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    EXPECT(MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
           "comm=reversed");
    FILE_FORMS(write, out);
    EXPECT(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL), "comm=file");
    FILE_FORMS(read, in);
    EXPECT(MPI_File_close(&file), "comm=file");
}

int main(int argc, char **argv)
{
    static char send_space[1 << 16];

    MPI_Init(&argc, &argv);
    MPI_Buffer_attach(send_space, sizeof send_space);
    expect_start();
    ledger_start();
    comm = reversed_world();
    other = 1 - rank;
    partner = rank;
    wildcards_show_what_arrived();
    matched_probes();
    persistent_requests();
    nobody_and_nothing();
    shared_handles();
    freed_while_pending();
    beyond_four_gibibytes();
    newer_calls();
    partitions();
    one_sided();
    file_access();
    /* Communicators that MPI made for the file must not put the ranks' ids out of step. */
    freed_while_pending();
    return MPI_Finalize();
}
