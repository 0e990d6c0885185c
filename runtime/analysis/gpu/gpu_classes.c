#include "analysis/gpu/gpu_classes.h"

#include "trace/model/names.h"

enum gpu_class gpu_class_of(const struct site *site, struct kernel_patterns patterns)
{
    struct meaning meaning = site_meaning(site);

    if (meaning.library == LIBRARY_NCCL || meaning.kind == KIND_COMMUNICATION_KERNEL)
        return GPU_COMMUNICATION;
    if (!kind_is_gpu_work(meaning.kind))
        return GPU_NOT_WORK;
    for (size_t i = 0; i < patterns.count; i++)
        if (kernel_name_matches(patterns.items[i], site_name(site)))
            return GPU_COMMUNICATION;
    return meaning.kind == KIND_GPU_COPY ? GPU_MEMORY : GPU_COMPUTE;
}

const char *gpu_class_name(enum gpu_class class)
{
    static const char *const names[] = {"compute", "communication", "memory", NULL};

    return names[class];
}

/* NCCL's operations alone would make the GPU look idle between them. */
bool gpu_has_work(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (kind_is_gpu_work(process->sites.items[i].meaning.kind))
            return true;
    return false;
}
