/* Prints what a program can observe of MPI and of its process, on 2 ranks. Tracing must change
 * none of it. */
#include "expect.h"
#include "ledger.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#define WORLD MPI_COMM_WORLD

/* Open MPI 5's MPI_Waitall reports a truncation only if it is given statuses, as it is by us. */
#if OMPI_MAJOR_VERSION >= 5
#define LOSES_ERRORS_WITHOUT_STATUSES true
#else
#define LOSES_ERRORS_WITHOUT_STATUSES false
#endif

static FILE *report;
static int other;

static int class_of(int code)
{
    int class;

    MPI_Error_class(code, &class);
    return class;
}

#define REPORT(call) fprintf(report, "%s: %d\n", #call, class_of(call))

static void send_id(int words)
{
    int64_t payload[4] = {ledger_new_id()};

    ledger_sent("MPI_Send", *payload);
    MPI_Send(payload, words, MPI_INT64_T, other, 0, WORLD);
}

/* A call that fails takes no place in the order of messages; a truncated receive does. */
static void errors(void)
{
    int64_t id = 0, ids[2] = {0};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm world = WORLD, nothing;

    REPORT(MPI_Send(&id, -1, MPI_INT, other, 0, WORLD));
    REPORT(MPI_Send(&id, 1, MPI_DATATYPE_NULL, other, 0, WORLD));
    REPORT(MPI_Isend(&id, 1, MPI_INT, 99, 0, WORLD, requests));
    REPORT(MPI_Irecv(&id, 1, MPI_DATATYPE_NULL, other, 0, WORLD, requests));
    REPORT(MPI_Recv(&id, 1, MPI_INT, other, 0, MPI_COMM_NULL, MPI_STATUS_IGNORE));
    REPORT(MPI_Bcast(&id, 1, MPI_INT, 99, WORLD));
    REPORT(MPI_Comm_dup(MPI_COMM_NULL, &nothing));
    REPORT(MPI_Comm_free(&world));
    REPORT(MPI_Wait(NULL, MPI_STATUS_IGNORE));
    REPORT(MPI_Test(NULL, NULL, MPI_STATUS_IGNORE));
    REPORT(MPI_Iprobe(99, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE));

    /* Whether any of a truncated message arrives is up to MPI, so these take its id on trust. */
    int64_t trusted = (int64_t)other << 32;
    send_id(2);
    REPORT(MPI_Recv(&id, 1, MPI_INT64_T, other, 0, WORLD, MPI_STATUS_IGNORE));
    ledger_received("MPI_Recv", ++trusted);
    for (int ignore = 0; ignore < 2; ignore++) {
        send_id(1);
        send_id(2);
        MPI_Irecv(&ids[0], 1, MPI_INT64_T, other, 0, WORLD, &requests[0]);
        MPI_Irecv(&ids[1], 1, MPI_INT64_T, other, 0, WORLD, &requests[1]);
        send_id(1);
        MPI_Recv(&id, 1, MPI_INT64_T, other, 0, WORLD, MPI_STATUS_IGNORE);
        ledger_received("MPI_Recv", id);
        int code = MPI_Waitall(2, requests, ignore ? MPI_STATUSES_IGNORE : statuses);
        if (!ignore || !LOSES_ERRORS_WITHOUT_STATUSES)
            REPORT(code);
        ledger_received("MPI_Waitall", ids[0]);
        ledger_received("MPI_Waitall", (trusted += 3) - 1);
    }
}

/* Enough calls to drain the ring, with first uses of functions and new communicators among them. */
static void keeps_errno(void)
{
    MPI_Comm copy;
    int changes = 0, flag;

    for (int i = 0; i < 30000; i++) {
        errno = EDOM;
        MPI_Comm_test_inter(WORLD, &flag);
        changes += errno != EDOM;
    }
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    errno = EDOM;
    MPI_Comm_set_name(copy, "copy");
    MPI_Pcontrol(2);
    fprintf(report, "errno changed %d times\n", changes + (errno != EDOM));
}

static void forks(void)
{
    int status;

    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 50000; i++) {
            RANKWEAVE_SPAN("in child");
            MPI_Query_thread(&status);
        }
        _exit(3);
    }
    waitpid(child, &status, 0);
    fprintf(report, "child: %d\n", status);
    fprintf(report, "open spools in a helper: %d\n", system("ls -l /proc/$$/fd | grep -q spool"));
}

static int copy_attribute(MPI_Comm comm, int key, void *extra, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out;
    fprintf(report, "attribute copied\n");
    *copied = 0;
    return MPI_SUCCESS;
}

static MPI_Comm made_in_callback;

static int duplicate_world(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return MPI_Comm_dup(WORLD, &made_in_callback);
}

static int say_goodbye(MPI_Comm comm, int key, void *value, void *extra)
{
    int64_t id = ledger_new_id();

    (void)comm, (void)key, (void)value, (void)extra;
    ledger_sent("MPI_Sendrecv_replace", id);
    MPI_Sendrecv_replace(&id, 1, MPI_INT64_T, other, 0, other, 0, made_in_callback,
                         MPI_STATUS_IGNORE);
    ledger_received("MPI_Sendrecv_replace", id);
    fprintf(report, "goodbye\n");
    return MPI_SUCCESS;
}

static void set_callbacks(void)
{
    int key;

    MPI_Comm_create_keyval(copy_attribute, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, duplicate_world, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void report_signals(void)
{
    struct sigaction action;
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &action);
        fprintf(report, "%d%d ", action.sa_handler == SIG_DFL, sigismember(&blocked, number));
    }
}

int main(int argc, char **argv)
{
    char path[64];
    int provided, stray;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SINGLE, &provided);
    expect_start();
    ledger_start();
    other = 1 - rank;
    snprintf(path, sizeof path, "%s.%d", argv[1], rank);
    REQUIRE(report = fopen(path, "w"));
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &stray, MPI_STATUS_IGNORE);
    fprintf(report, "thread level %d, stray messages %d\n", provided, stray);
    MPI_Barrier(WORLD);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    errors();
    keeps_errno();
    forks();
    set_callbacks();
    fprintf(report, "MPI_Finalize: %d\n", MPI_Finalize());
    report_signals();
    return 0;
}
