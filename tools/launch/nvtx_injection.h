#ifndef RANKWEAVE_LAUNCH_NVTX_INJECTION_H
#define RANKWEAVE_LAUNCH_NVTX_INJECTION_H

#include "base/compiler.h"

#include <stdbool.h>

/* Tells NVTX to load our library, if that was built, or else not to. Another tool that it has been
 * told of stays. False when memory runs out. */
MUST_CHECK bool arrange_nvtx_injection(bool is_wanted);

#endif
