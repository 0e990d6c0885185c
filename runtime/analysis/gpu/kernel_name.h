/* Kernel names are often C++ signatures of several hundred characters. */
#ifndef RANKWEAVE_ANALYSIS_GPU_KERNEL_NAME_H
#define RANKWEAVE_ANALYSIS_GPU_KERNEL_NAME_H

#include "base/wording.h"

/* A short name as it is; a long one without its "void" and cut off, ending in "...". */
struct text short_kernel_name(const char *name);

#endif
