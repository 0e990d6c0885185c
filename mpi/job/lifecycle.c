#include "mpi/job/lifecycle.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "mpi/calls/hidden.h"
#include "mpi/calls/polls.h"
#include "mpi/calls/sessions.h"
#include "mpi/calls/unseen.h"
#include "mpi/calls/visibility.h"
#include "mpi/host/meeting.h"
#include "mpi/job/clock_sync.h"
#include "mpi/job/gather.h"
#include "mpi/job/resync.h"
#include "mpi/job/roll_call.h"
#include "record/export/kept_spools.h"
#include "record/facts.h"
#include "record/session/cpu_share.h"
#include "record/session/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Carries all of our traffic, which a wildcard receive of the program would otherwise steal. */
static MPI_Comm own_comm;
static bool communicates;
static const char *why_no_gather;

/* What rank 0 decides for all. A launcher may not pass variables on to other hosts. */
struct agreement {
    struct settings settings;
    char run[RUN_NAME_SIZE];
};

static void stop_tracing(void)
{
    __atomic_store_n(&is_tracing, false, __ATOMIC_RELEASE);
}

void lifecycle_prepare_recording(void)
{
    const struct identity *identity = session_identity();

    if (identity->launcher.rank == 0)
        visibility_check_lists();
    if (*identity->settings.include || *identity->settings.exclude)
        facts_add((rankweave_arg[]){rankweave_bool("hides_calls", true)}, 1);
    polls_start();
    pthread_atfork(NULL, NULL, stop_tracing);
}

void lifecycle_begin_recording(void)
{
    cpu_share_begin();
    off_cpu_start(200);
    __atomic_store_n(&is_tracing, true, __ATOMIC_RELEASE);
}

void lifecycle_end_recording(void)
{
    stop_tracing();
    unseen_note_total();
    polls_count_hidden();
    hidden_note_totals();
}

bool lifecycle_enter_init(enum function function, const void *frame)
{
    int saved_errno = errno;

    /* Many libraries start MPI only to ask whether there is any. The ranks are then PyTorch's. */
    if (mpi_stage == STAGE_BEFORE_INIT && launcher_is_torchrun_alone())
        mpi_stage = STAGE_UNTRACED;
    if (has_comm_world || (mpi_stage != STAGE_BEFORE_INIT && mpi_stage != STAGE_SESSIONS))
        return false;
    /* Even a process that cannot record has to join the others' collectives. */
    session_start_for_mpi();
    /* After a session it is too late to tell the launcher that we are here, so the other ranks do
     * not count on us. Where they cannot ask it, --all-traced makes them. */
    bool stays_apart = mpi_stage == STAGE_SESSIONS &&
                       (!session_identity()->settings.all_traced || roll_call_is_possible());

    if (mpi_stage == STAGE_SESSIONS && !stays_apart)
        meeting_cancel();
    if (!stays_apart)
        mpi_stage = STAGE_RUNNING;
    call_enter_lifetime(function, frame);
    own_work_begin();
    if (mpi_stage == STAGE_RUNNING && !session_identity()->settings.no_gather)
        roll_call_begin();
    errno = saved_errno;
    return true;
}

/* Spawned processes inherit their parents' settings, but are a world of their own. */
static void rename_for_spawn(struct settings *settings, const char *run)
{
    char name[PATH_MAX];
    const char *ending;

    format_of_name(settings->output, &ending);
    if (*settings->output &&
        path_format(name, "%.*s.spawn-%s%s", (int)(strlen(settings->output) - strlen(ending)),
                    settings->output, run, ending))
        memcpy(settings->output, name, sizeof name);
    if (*settings->id && path_format(name, "%.60s.spawn-%.50s", settings->id, run))
        memcpy(settings->id, name, sizeof settings->id);
}

static void agree_on_identity(void)
{
    static struct agreement agreement;
    const struct identity *identity = session_identity();
    struct launcher launcher = identity->launcher;
    struct settings *settings = &agreement.settings;
    MPI_Comm parent = MPI_COMM_NULL;

    REAL(Comm_rank)(MPI_COMM_WORLD, &launcher.rank);
    REAL(Comm_size)(MPI_COMM_WORLD, &launcher.world_size);
    REAL(Comm_get_parent)(&parent);
    *settings = identity->settings;
    memcpy(agreement.run, launcher.run, sizeof launcher.run);
    if (parent != MPI_COMM_NULL)
        rename_for_spawn(settings, launcher.run);
    if (communicates) {
        REAL(Bcast)(&agreement, sizeof agreement, MPI_BYTE, 0, own_comm);
        /* These may differ on purpose. */
        if (*identity->settings.spool)
            memcpy(settings->spool, identity->settings.spool, sizeof settings->spool);
        settings->spool_limit_bytes = identity->settings.spool_limit_bytes;
        settings->spool_share_percent = identity->settings.spool_share_percent;
        settings->no_call_sites = identity->settings.no_call_sites;
        settings->no_command_line = identity->settings.no_command_line;
        settings->stacks = identity->settings.stacks;
        memcpy(settings->include, identity->settings.include, sizeof settings->include);
        memcpy(settings->exclude, identity->settings.exclude, sizeof settings->exclude);
    }
    memcpy(launcher.run, agreement.run, sizeof launcher.run);
    session_identify(&launcher, settings);
}

static void finish(void *unused)
{
    (void)unused;
    lifecycle_end_recording();
    resync_stop();
    if (communicates)
        REAL(Barrier)(own_comm);
    call_leave_at(MPI_SUCCESS, clock_ticks());
    if (communicates) {
        clock_sync_measure(SYNC_THOROUGH);
        gather_trace(own_comm);
        clock_sync_stop();
        REAL(Comm_free)(&own_comm);
    } else {
        session_stop();
        kept_spools_explain_once(why_no_gather);
    }
    mpi_stage = STAGE_DONE;
}

static int copy_nothing(MPI_Comm comm, int key, void *extra, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

static int finish_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    int saved_errno = errno;

    (void)comm, (void)key, (void)value, (void)extra;
    lifecycle_enter_finalize(__builtin_frame_address(0));
    own_work_begin();
    if (mpi_stage == STAGE_FINALIZING)
        call_on_own_stack(finish, NULL);
    own_work_end();
    errno = saved_errno;
    return MPI_SUCCESS;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the oldest last, while MPI still
 * works. Finishing in our own attribute's callback lets us see the calls of all the others. */
static void finish_at_finalize(void)
{
    int key;

    REAL(Comm_create_keyval)(copy_nothing, finish_on_delete, &key, NULL);
    REAL(Comm_set_attr)(MPI_COMM_SELF, key, NULL);
    REAL(Comm_free_keyval)(&key);
}

/* A rank that is not traced would never join our collectives. */
static void decide_on_gather(void)
{
    const struct settings *settings = &session_identity()->settings;
    enum roll_answer answer = settings->no_gather ? ROLL_ABSENT : roll_call_end(true);

    communicates = answer == ROLL_PRESENT || (answer == ROLL_UNKNOWN && settings->all_traced);
    if (settings->no_gather)
        why_no_gather = "--no-gather is set";
    else if (answer == ROLL_ABSENT)
        why_no_gather = "some ranks are not traced, or have --no-gather";
    else
        why_no_gather = "the launcher does not show that all ranks are traced, and --all-traced is "
                        "not set";
}

static void start_tracing(void *unused)
{
    const struct identity *identity = session_identity();
    int thread_level = MPI_THREAD_MULTIPLE;

    (void)unused;
    decide_on_gather();
    if (communicates) {
        REAL(Comm_dup)(MPI_COMM_WORLD, &own_comm);
        REAL(Comm_set_errhandler)(own_comm, MPI_ERRORS_RETURN);
    }
    agree_on_identity();
    lifecycle_prepare_recording();
    REAL(Query_thread)(&thread_level);
    threads_share_mpi |= thread_level == MPI_THREAD_MULTIPLE;
    comms_start();
    finish_at_finalize();
    if (communicates) {
        bool has_several_clocks = clock_sync_start(own_comm);
        uint64_t start_ns = clock_monotonic_ns();
        clock_sync_measure(SYNC_THOROUGH);
        if (has_several_clocks)
            resync_start(own_comm, identity->settings.resync_percent,
                         clock_monotonic_ns() - start_ns);
    }
    roll_call_withdraw();
    lifecycle_begin_recording();
}

static void add_world_to_sessions(void *unused)
{
    (void)unused;
    comms_start();
}

int lifecycle_leave_init(int result)
{
    int saved_errno = errno;

    has_comm_world = result == MPI_SUCCESS;
    if (has_comm_world) {
        call_on_own_stack(mpi_stage == STAGE_SESSIONS ? add_world_to_sessions : start_tracing,
                          NULL);
    } else if (mpi_stage != STAGE_SESSIONS) {
        roll_call_end(false);
        mpi_stage = STAGE_UNTRACED;
    }
    own_work_end();
    errno = saved_errno;
    return call_leave_at(result, clock_ticks());
}

void lifecycle_enter_finalize(const void *frame)
{
    if (mpi_stage == STAGE_SESSIONS)
        call_enter_lifetime(FUNCTION_MPI_Finalize, frame);
    if (mpi_stage != STAGE_RUNNING)
        return;
    mpi_stage = STAGE_FINALIZING;
    call_state.frame = 0;
    call_enter_lifetime(FUNCTION_MPI_Finalize, frame);
    cpu_share_end();
}

/* Any other job has ended within the call. */
int lifecycle_leave_finalize(int result)
{
    if (mpi_stage != STAGE_SESSIONS)
        return result;
    has_comm_world = false;
    return call_leave_at(result, clock_ticks());
}
