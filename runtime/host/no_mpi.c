/* What `run` preloads in place of the MPI wrappers, in a build that has none. */
#include "base/notice.h"
#include "host/at_exit.h"
#include "record/session/session.h"

#include <dlfcn.h>
#include <errno.h>

static void end_at_exit(void *unused)
{
    (void)unused;
    bool is_empty = at_exit_finish();
    const struct identity *identity = session_identity();

    if (is_empty && at_exit_explain_empty_torch_run())
        return;
    if (is_empty && at_exit_run_is_empty())
        notice("nothing was recorded: we saw no span from %s, and this rankweave was built "
               "without MPI",
               program_invocation_short_name);
    else if (identity->is_detected && !identity->is_child && identity->launcher.rank <= 0 &&
             dlsym(RTLD_DEFAULT, "PMPI_Init"))
        notice("no MPI call of %s was recorded: this rankweave was built without MPI",
               program_invocation_short_name);
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;

    session_arm();
    at_exit_arrange(end_at_exit);
    errno = saved_errno;
}

__attribute__((destructor)) static void unload(void)
{
    at_exit_prepare();
}
