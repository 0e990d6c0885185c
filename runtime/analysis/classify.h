/* Which slices are work on a GPU, and of what class. */
#ifndef RANKWEAVE_ANALYSIS_CLASSIFY_H
#define RANKWEAVE_ANALYSIS_CLASSIFY_H

#include "trace/model/model.h"

enum gpu_class {
    GPU_COMPUTE,
    GPU_COMMUNICATION,
    GPU_MEMORY,
    GPU_NOT_WORK /* also the number of classes of work */
};

/* `patterns` name further kernels that communicate. One matches anywhere in a name and ignores
 * case; '*' stands for any text, and a leading '^' for the start. Call this once for each site. */
enum gpu_class gpu_classify(const struct site *site, const char *const *patterns, size_t count);

/* "compute", "communication", "memory", or NULL. */
const char *gpu_class_name(enum gpu_class class);

bool gpu_has_work(const struct process *process);

#endif
