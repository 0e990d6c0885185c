#include "record/session/module.h"

#include "base/files.h"
#include "base/notice.h"
#include "record/error_stream.h"
#include "record/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

static char own_folder[PATH_MAX];
static const struct gather_module *loaded;

/* At load time, since our own path may be relative to a folder that the program will leave. */
__attribute__((constructor)) static void locate_module(void)
{
    /* NVTX or NCCL may load us on a thread with little stack. */
    static char folder[PATH_MAX];
    int saved_errno = errno;
    Dl_info self;

    if (dladdr(own_folder, &self) && realpath(self.dli_fname, folder)) {
        path_to_parent(folder);
        path_format(own_folder, "%s/", folder);
    }
    errno = saved_errno;
}

const char *module_folder(void)
{
    return own_folder;
}

/* A module may load further libraries, so even one that is there already is of no use. */
static bool can_load(const char **problem)
{
    const char *obstacle = loader_problem();

    if (obstacle)
        *problem = obstacle;
    return !obstacle;
}

const void *module_find(const char *file, const char *entry, const char **problem)
{
    char path[PATH_MAX];

    if (!can_load(problem))
        return NULL;
    void *library =
        dlopen(path_format(path, "%s%s", own_folder, file) ? path : file, RTLD_NOW | RTLD_LOCAL);
    const void *module = library ? dlsym(library, entry) : NULL;
    if (!module) {
        *problem = dlerror() ?: OUT_OF_MEMORY;
        return NULL;
    }
    __typeof__(notice_choose_stream) *choose_stream =
        (__typeof__(notice_choose_stream) *)dlsym(library, NOTICE_CHOOSE_STREAM_ENTRY);
    if (choose_stream)
        choose_stream(error_stream_now);
    return module;
}

const struct gather_module *module_load(const char **problem)
{
    const struct gather_module *module = __atomic_load_n(&loaded, __ATOMIC_ACQUIRE);

    if (module)
        return can_load(problem) ? module : NULL;
    if ((module = module_find(GATHER_MODULE_FILE, GATHER_MODULE_ENTRY, problem)))
        __atomic_store_n(&loaded, module, __ATOMIC_RELEASE);
    return module;
}
