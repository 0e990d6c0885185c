/* Marks where a program without MPI starts and ends. Its trace would otherwise reach only from its
 * first region to its last, and lack the serial time before and after. */
#include <rankweave.h>

#include "base/loaded_libraries.h"
#include "record/session/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool was_started_with_runtime;

__attribute__((constructor)) static void mark_start(void)
{
    int saved_errno = errno;

    if (getenv(RUN_STARTED_VARIABLE) && !library_is_loaded("libmpi") &&
        dlsym(RTLD_NEXT, "GOMP_parallel")) {
        /* The loader may come to us before the library that does this. */
        session_arm();
        was_started_with_runtime = session_identity()->run_pid == getpid();
    }
    dlerror();
    if (was_started_with_runtime)
        rankweave_instant("program starts", "openmp", NULL, 0);
    errno = saved_errno;
}

__attribute__((destructor)) static void mark_end(void)
{
    if (was_started_with_runtime && session_identity()->run_pid == getpid())
        rankweave_instant("program ends", "openmp", NULL, 0);
}
