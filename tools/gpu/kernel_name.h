/* Kernel names are often C++ signatures of several hundred characters. */
#ifndef RANKWEAVE_GPU_KERNEL_NAME_H
#define RANKWEAVE_GPU_KERNEL_NAME_H

#include "trace/wording.h"

/* A short name as it is; a long one without its "void" and cut off, ending in "...". */
struct text short_kernel_name(const char *name);

#endif
