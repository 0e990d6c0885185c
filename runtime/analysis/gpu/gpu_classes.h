/* The classes of work on a GPU. */
#ifndef RANKWEAVE_ANALYSIS_GPU_GPU_CLASSES_H
#define RANKWEAVE_ANALYSIS_GPU_GPU_CLASSES_H

#include "analysis/timelines/options.h"
#include "trace/model/model.h"

enum gpu_class {
    GPU_COMPUTE,
    GPU_COMMUNICATION,
    GPU_MEMORY,
    GPU_NOT_WORK /* also the number of classes of work */
};

enum gpu_class gpu_class_of(const struct site *site, struct kernel_patterns patterns);

/* "compute", "communication", "memory", or NULL. */
const char *gpu_class_name(enum gpu_class class);

bool gpu_has_work(const struct process *process);

#endif
