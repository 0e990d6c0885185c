#include "sources/io/interposing.h"

#include <dlfcn.h>
#include <errno.h>

static long fail_as_missing(void)
{
    errno = ENOSYS;
    return -1;
}

void *find_next(void **next, const char *name)
{
    int saved_errno = errno;
    void *found = dlsym(RTLD_NEXT, name);

    /* The program must not find our error. */
    if (!found) {
        dlerror();
        found = (void *)fail_as_missing;
    }
    __atomic_store_n(next, found, __ATOMIC_RELAXED);
    errno = saved_errno;
    return found;
}
