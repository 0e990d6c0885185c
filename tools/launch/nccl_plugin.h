/* Arranges for NCCL to load our profiler plugin. */
#ifndef RANKWEAVE_LAUNCH_NCCL_PLUGIN_H
#define RANKWEAVE_LAUNCH_NCCL_PLUGIN_H

#include "base/compiler.h"
#include "base/launcher.h"

/* Leaves another plugin in its place, and then says so. False, with a message, if ours
 * is not installed. */
MUST_CHECK bool offer_nccl_plugin(const struct launcher *launcher);

#endif
