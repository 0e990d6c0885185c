#ifndef RANKWEAVE_BASE_NCCL_VERSION_H
#define RANKWEAVE_BASE_NCCL_VERSION_H

#define NCCL_PLUGIN_VARIABLE "NCCL_PROFILER_PLUGIN"

#define NCCL_RELEASE(major, minor, patch) (10000 * (major) + 100 * (minor) + (patch))

/* Of the NCCL that this process has loaded, as NCCL_RELEASE() makes it. 0 if there is none, or it
 * is linked in statically. */
int nccl_loaded_version(void);

#endif
