#include "launch/nvtx_injection.h"

#include "base/files.h"
#include "launch/preload.h"

#include <stdlib.h>

#define INJECTION_VARIABLE "NVTX_INJECTION64_PATH"
#define INJECTION_FILE "librankweave-nvtx.so.0"

bool arrange_nvtx_injection(bool is_wanted)
{
    const char *chosen = getenv(INJECTION_VARIABLE);
    char path[PATH_MAX];

    if (chosen && *chosen && !text_ends_with(chosen, INJECTION_FILE))
        return true;
    if (is_wanted && find_library(INJECTION_FILE, path))
        return setenv(INJECTION_VARIABLE, path, 1) == 0;
    return unsetenv(INJECTION_VARIABLE) == 0;
}
