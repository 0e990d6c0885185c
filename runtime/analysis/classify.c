#include "analysis/classify.h"

#include "base/compiler.h"
#include "trace/model/nccl_functions.h"

#include <string.h>

static const char *const communication_patterns[] = {
    "^nccl", "ncclKernel", "ncclDevKernel", "^rccl", "^hccl", "^msccl", "nvshmem",
    /* The serving engines' own */
    "cross_device_reduce", "all_reduce", "allreduce", "all_gather", "allgather", "reduce_scatter",
    "reducescatter", "all_to_all", "alltoall",
    /* DeepEP */
    "deep_ep::", "dpsk::ep::"};

static const char *const memory_patterns[] = {"^Memcpy", "^Memset", "^dma"};

/* Taking each piece between stars at its first occurrence never loses a match. */
static bool matches(const char *pattern, const char *name)
{
    bool is_anchored = *pattern == '^';

    for (pattern += is_anchored;; pattern++, is_anchored = false) {
        size_t length = strcspn(pattern, "*");

        for (; strncasecmp(name, pattern, length) != 0; name++)
            if (is_anchored || !*name)
                return false;
        name += length;
        pattern += length;
        if (!*pattern)
            return true;
    }
}

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (matches(patterns[i], name))
            return true;
    return false;
}

/* The names with capitals are those of 2021 and 2022. */
static enum gpu_class class_of_category(const char *category)
{
    if (!strcasecmp(category, "kernel") || !strcmp(category, GPU_SPAN_CATEGORY))
        return GPU_COMPUTE;
    if (!strcmp(category, "gpu_memcpy") || !strcmp(category, "gpu_memset") ||
        !strcmp(category, "Memcpy") || !strcmp(category, "Memset"))
        return GPU_MEMORY;
    return GPU_NOT_WORK;
}

enum gpu_class gpu_classify(const struct site *site, const char *const *patterns, size_t count)
{
    enum gpu_class class = class_of_category(site_category(site));
    const char *name = site_name(site);

    if (class == GPU_NOT_WORK)
        return site_is_nccl(site) ? GPU_COMMUNICATION : class;
    if (matches_any(patterns, count, name) ||
        matches_any(communication_patterns, COUNT_OF(communication_patterns), name))
        return GPU_COMMUNICATION;
    return matches_any(memory_patterns, COUNT_OF(memory_patterns), name) ? GPU_MEMORY : class;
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
        if (class_of_category(site_category(&process->sites.items[i])) != GPU_NOT_WORK)
            return true;
    return false;
}
