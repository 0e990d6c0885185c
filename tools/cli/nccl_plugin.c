#include "cli/nccl_plugin.h"

#include "base/files.h"
#include "base/notice.h"
#include "cli/preload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLUGIN_VARIABLE "NCCL_PROFILER_PLUGIN"
#define PLUGIN_FILE "libnccl-profiler-rankweave.so"

/* What NCCL loads if the variable is not set. */
static bool find_default_plugin(char path[PATH_MAX])
{
    for (const char *folder = getenv("LD_LIBRARY_PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");

        if (path_format(path, "%.*s/libnccl-profiler.so", length, folder) &&
            access(path, R_OK) == 0)
            return true;
        folder += length + (folder[length] != '\0');
    }
    return false;
}

bool offer_nccl_plugin(bool speaks)
{
    const char *chosen = getenv(PLUGIN_VARIABLE);
    char path[PATH_MAX];

    if (!chosen || !*chosen)
        chosen = find_default_plugin(path) ? path : NULL;
    if (chosen && strcmp(chosen, "rankweave") != 0 && !text_ends_with(chosen, PLUGIN_FILE)) {
        if (speaks)
            notice("NCCL is not traced: it takes one profiler plugin, and that is '%.200s'. To "
                   "use ours, set " PLUGIN_VARIABLE "=rankweave",
                   chosen);
        return true;
    }
    if (find_library(PLUGIN_FILE, path))
        return setenv(PLUGIN_VARIABLE, path, 1) == 0;
    notice("--gpu needs " PLUGIN_FILE ", but this rankweave was built with "
           "RANKWEAVE_WITH_NCCL=OFF, or moved away from its libraries");
    return false;
}
