#include "mpi/job/process_exit.h"

#include "base/notice.h"
#include "host/at_exit.h"
#include "mpi/job/lifecycle.h"
#include "record/export/kept_spools.h"
#include "record/session/session.h"

#include <errno.h>

static void explain_empty_run(void)
{
    if (at_exit_explain_empty_torch_run())
        return;
    if (library_hides_wrappers())
        notice("nothing was recorded: %s finds its MPI before our wrappers. Link MPI dynamically, "
               "and -lrankweave-mpi before it",
               program_invocation_short_name);
    else if (at_exit_run_is_empty())
        notice("nothing was recorded: we saw no MPI_Init and no span from %s. It does not use MPI, "
               "has MPI linked in statically, or uses only MPI Sessions",
               program_invocation_short_name);
}

static void end_at_exit(void *unused)
{
    static const char exited[] = "exited\0"
                                 "1";
    enum lifecycle_stage stage = lifecycle_stage();

    (void)unused;
    if (stage == STAGE_RUNNING || stage == STAGE_FINALIZING) {
        session_define(BLOCK_PROPERTIES, NULL, exited, sizeof exited);
        kept_spools_explain_once("a rank exited without MPI_Finalize");
    } else if (stage != STAGE_DONE && at_exit_finish() && stage == STAGE_BEFORE_INIT) {
        explain_empty_run();
    }
}

__attribute__((destructor)) static void prepare_for_exit(void)
{
    if (lifecycle_stage() == STAGE_BEFORE_INIT || lifecycle_stage() == STAGE_UNTRACED)
        at_exit_prepare();
}

void process_exit_arrange(void)
{
    at_exit_arrange(end_at_exit);
}
