#include "launch/environment.h"

#include "base/call_filter.h"
#include "base/notice.h"
#include "launch/nccl_plugin.h"
#include "launch/nvtx_injection.h"
#include "launch/preload.h"
#include "trace/labels/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

bool read_settings_strictly(struct settings *settings)
{
    struct layout layout;
    char error[256];

    for (size_t i = 0; i < setting_count; i++) {
        const char *value = getenv(setting_table[i].variable);
        const char *problem =
            value && *value ? setting_apply(&setting_table[i], value, settings) : NULL;
        if (problem) {
            notice("%s='%.200s': %s", setting_table[i].variable, value, problem);
            return false;
        }
    }
    if (*settings->layout && !layout_parse(settings->layout, &layout, error, sizeof error)) {
        notice("layout '%s': %s", settings->layout, error);
        return false;
    }
    if (!call_filter_is_valid(settings->include, error, sizeof error) ||
        !call_filter_is_valid(settings->exclude, error, sizeof error)) {
        notice("%s", error);
        return false;
    }
    return true;
}

static bool describe_run(const struct launcher *launcher)
{
    char folder[PATH_MAX], started[64];
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(started, sizeof started, "%d %lld", (int)getpid(),
             now.tv_sec * 1000000000LL + now.tv_nsec);
    return setenv(RUN_NAME_VARIABLE, launcher->run, 1) == 0 &&
           setenv(RUN_STARTED_VARIABLE, started, 1) == 0 &&
           (!getcwd(folder, sizeof folder) || setenv(RUN_FOLDER_VARIABLE, folder, 1) == 0);
}

bool prepare_environment(const struct launcher *launcher, const struct settings *settings)
{
    if (launcher->rank <= 0)
        settings_name_misspelt_variables();
    return preload_wrappers() && (settings->no_torch || preload_torch_hook()) &&
           (!settings->traces_io || preload_part("librankweave-io.so." RANKWEAVE_VERSION)) &&
           (!settings->traces_openmp ||
            preload_part("librankweave-openmp.so." RANKWEAVE_VERSION)) &&
           describe_run(launcher) && arrange_nvtx_injection(!settings->no_nvtx) &&
           (!settings->traces_nccl || offer_nccl_plugin(launcher));
}
