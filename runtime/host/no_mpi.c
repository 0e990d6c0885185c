/* What `run` preloads in place of the MPI wrappers, in a build that has none. */
#include "base/notice.h"
#include "host/ending.h"
#include "record/session.h"

#include <dlfcn.h>
#include <errno.h>

static void say_farewell(void *unused)
{
    (void)unused;
    bool is_empty = ending_finish() == ENDED_EMPTY;
    const struct identity *identity = session_identity();

    if (is_empty && ending_is_of_empty_run())
        notice("nothing was recorded: we saw no span from %s, and this rankweave was built "
               "without MPI",
               program_invocation_short_name);
    else if (*identity->host && !identity->is_child && identity->launcher.rank <= 0 &&
             dlsym(RTLD_DEFAULT, "PMPI_Init"))
        notice("no MPI call of %s was recorded: this rankweave was built without MPI",
               program_invocation_short_name);
}

__attribute__((constructor)) static void load(void)
{
    int saved_errno = errno;

    session_arm();
    ending_arrange(say_farewell);
    errno = saved_errno;
}

__attribute__((destructor)) static void unload(void)
{
    ending_prepare();
}
