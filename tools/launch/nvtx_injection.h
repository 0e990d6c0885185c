#ifndef RANKWEAVE_LAUNCH_NVTX_INJECTION_H
#define RANKWEAVE_LAUNCH_NVTX_INJECTION_H

#include <stdbool.h>

/* Tells NVTX to load our library, if that was built, or else not to. Another tool that it has been
 * told of stays. False when memory runs out. */
bool arrange_nvtx_injection(bool is_wanted);

#endif
