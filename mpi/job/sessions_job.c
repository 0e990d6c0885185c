#include "mpi/job/sessions_job.h"

#include "base/own_stack.h"
#include "clock/clock.h"
#include "mpi/calls/call.h"
#include "mpi/calls/sessions.h"
#include "mpi/host/meeting.h"
#include "mpi/job/lifecycle.h"
#include "record/session/session.h"

#include <errno.h>

bool sessions_job_enter_start(void)
{
    enum mpi_stage expected = STAGE_BEFORE_INIT;
    enum mpi_stage next = launcher_is_torchrun_alone() ? STAGE_UNTRACED : STAGE_SESSIONS;
    int saved_errno = errno;

    if (!__atomic_compare_exchange_n(&mpi_stage, &expected, next, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE) ||
        next == STAGE_UNTRACED)
        return false;
    session_start_for_mpi();
    call_enter_first_session();
    own_work_begin();
    errno = saved_errno;
    return true;
}

static void start_tracing(void *unused)
{
    static struct settings settings;
    struct launcher launcher = session_identity()->launcher;
    MPI_Group world;

    (void)unused;
    if (world_group_take(&world)) {
        REAL(Group_rank)(world, &launcher.rank);
        REAL(Group_size)(world, &launcher.world_size);
        world_group_release(&world);
    }
    settings = session_identity()->settings;
    session_identify(&launcher, &settings);
    meeting_arrive();
    /* Each session has a thread level of its own. */
    threads_share_mpi = true;
    lifecycle_prepare_recording();
    lifecycle_begin_recording();
}

int sessions_job_leave_start(int result, const MPI_Session *made)
{
    int saved_errno = errno;

    if (result == MPI_SUCCESS) {
        sessions_add(*made);
        call_on_own_stack(start_tracing, NULL);
    } else {
        mpi_stage = STAGE_BEFORE_INIT;
    }
    own_work_end();
    errno = saved_errno;
    return call_leave_at(result, clock_ticks());
}

bool sessions_job_end(void)
{
    lifecycle_end_recording();
    return !sessions_are_open() && !has_comm_world;
}
