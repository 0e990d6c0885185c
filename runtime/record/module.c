#include "record/module.h"

#include "base/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

static char module_path[PATH_MAX] = GATHER_MODULE_FILE;
static const struct gather_module *loaded;

/* At load time, since our own path may be relative to a folder that the program will leave. */
__attribute__((constructor)) static void locate_module(void)
{
    int saved_errno = errno;
    char folder[PATH_MAX];
    Dl_info self;

    if (dladdr(module_path, &self) && realpath(self.dli_fname, folder)) {
        path_to_parent(folder);
        path_format(module_path, "%s/" GATHER_MODULE_FILE, folder);
    }
    errno = saved_errno;
}

const struct gather_module *module_load(const char **problem)
{
    const struct gather_module *module = __atomic_load_n(&loaded, __ATOMIC_ACQUIRE);
    void *library = module ? NULL : dlopen(module_path, RTLD_NOW | RTLD_LOCAL);

    if (library)
        module = dlsym(library, GATHER_MODULE_ENTRY);
    if (module)
        __atomic_store_n(&loaded, module, __ATOMIC_RELEASE);
    else
        *problem = dlerror();
    return module;
}
