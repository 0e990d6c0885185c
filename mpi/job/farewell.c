#include "mpi/job/farewell.h"

#include "base/notice.h"
#include "host/ending.h"
#include "mpi/job/lifecycle.h"
#include "record/session.h"

#include <errno.h>

static void explain_empty_run(void)
{
    if (library_hides_wrappers())
        notice("nothing was recorded: %s finds its MPI before our wrappers. Link MPI dynamically, "
               "and -lrankweave-mpi before it",
               program_invocation_short_name);
    else if (ending_is_of_empty_run())
        notice("nothing was recorded: we saw no MPI_Init and no span from %s. It does not use MPI, "
               "has MPI linked in statically, or uses only MPI Sessions",
               program_invocation_short_name);
}

static void say_farewell(void *unused)
{
    static const char exited[] = "exited\0"
                                 "1";
    enum lifecycle_stage stage = lifecycle_stage();

    (void)unused;
    if (stage == STAGE_RUNNING || stage == STAGE_FINALIZING) {
        session_define(BLOCK_PROPERTIES, NULL, exited, sizeof exited);
        ending_announce_spools("a rank exited without MPI_Finalize");
    } else if (stage != STAGE_DONE && ending_finish() == ENDED_EMPTY &&
               stage == STAGE_BEFORE_INIT) {
        explain_empty_run();
    }
}

__attribute__((destructor)) static void prepare_farewell(void)
{
    if (lifecycle_stage() == STAGE_BEFORE_INIT || lifecycle_stage() == STAGE_UNTRACED)
        ending_prepare();
}

void farewell_arrange(void)
{
    ending_arrange(say_farewell);
}
