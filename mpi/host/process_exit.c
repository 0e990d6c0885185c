/* The start of every process that has librankweave-mpi, and the exit of one that has not gathered.
 */
#include "base/loaded_libraries.h"
#include "base/notice.h"
#include "host/at_exit.h"
#include "mpi/entry/bindings.h"
#include "mpi/entry/choice.h"
#include "mpi/entry/lookups.h"
#include "mpi/host/meeting.h"
#include "record/export/kept_spools.h"
#include "record/session/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

static void explain_empty_run(void)
{
    const char *name = program_invocation_short_name;

    if (at_exit_explain_empty_torch_run())
        return;
    if (look_up(RTLD_DEFAULT, "PMPI_Init"))
        notice("nothing was recorded: %s finds its MPI before our wrappers. Link MPI dynamically, "
               "and -lrankweave-mpi before it",
               name);
    else if (!at_exit_run_is_empty())
        return;
    else if (library_is_loaded("libmpi"))
        notice("nothing was recorded: %s has loaded an MPI, but we saw it start none. It did not, "
               "or it has loaded its MPI code with RTLD_DEEPBIND or dlmopen, which pass us by",
               name);
    else
        notice("nothing was recorded: we saw no MPI_Init and no span from %s. It does not use MPI, "
               "or has MPI linked in statically",
               name);
}

static void end_at_exit(void *unused)
{
    static const char exited[] = "exited\0"
                                 "1";
    enum mpi_stage stage = mpi_stage;

    (void)unused;
    if (stage == STAGE_SESSIONS && chosen_wrappers()->end_sessions()) {
        meeting_leave();
    } else if (stage == STAGE_SESSIONS || stage == STAGE_RUNNING || stage == STAGE_FINALIZING) {
        session_define(BLOCK_PROPERTIES, NULL, exited, sizeof exited);
        kept_spools_explain_once(stage == STAGE_SESSIONS ? "a rank exited without finalizing MPI"
                                                         : "a rank exited without MPI_Finalize");
    } else if (stage != STAGE_DONE && at_exit_finish() && stage == STAGE_BEFORE_INIT) {
        explain_empty_run();
    }
}

static void stop_tracing_in_child(void)
{
    lookups_note_fork();
    if (mpi_stage != STAGE_BEFORE_INIT)
        mpi_stage = STAGE_UNTRACED;
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;

    session_arm();
    pthread_atfork(NULL, NULL, stop_tracing_in_child);
    at_exit_arrange(end_at_exit);
    bindings_correct();
    errno = saved_errno;
}

__attribute__((destructor)) static void prepare_for_exit(void)
{
    if (mpi_stage == STAGE_BEFORE_INIT || mpi_stage == STAGE_UNTRACED)
        at_exit_prepare();
}
