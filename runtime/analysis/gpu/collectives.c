#include "analysis/gpu/collectives.h"

#include "base/hash.h"

#include <string.h>

static const char *text_argument(const struct details *details, const char *key)
{
    struct detail found;

    return details_find(details, key, &found) && found.type == DETAIL_STRING ? found.text : "";
}

bool kernel_has_root_or_peer(const char *name, const struct details *details)
{
    static const char *const operations[] = {"send",   "recv",   "broadcast",
                                             "reduce", "gather", "scatter"};
    const char *operation = text_argument(details, "Collective name");

    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (!strcmp(operation, operations[i]))
            return true;
    /* All-to-alls share the kernel of messages, and only PyTorch's argument tells them apart. The
     * older ncclKernel_SendRecv dates from before that argument, so its lack says nothing there. */
    return (!*operation && strstr(name, "DevKernel_SendRecv")) ||
           strstr(name, "Kernel_Broadcast") || strstr(name, "Kernel_Reduce_");
}

/* Serving engines mostly reduce with kernels of their own. */
bool kernel_is_collective(const char *name, const struct details *details)
{
    if (!strncmp(name, "nccl", strlen("nccl")))
        return !kernel_has_root_or_peer(name, details);
    return strstr(name, "cross_device_reduce") || strstr(name, "all_reduce_kernel");
}

uint64_t kernel_series(const char *name, const struct details *details)
{
    const char *group = text_argument(details, "Process Group Name");
    uint64_t hash = hash_add_text(hash_add_text(hash_add_text(0, name), group),
                                  text_argument(details, "Process Group Ranks"));

    return hash << 1 | !*group;
}

static bool is_collective(const struct import_event *event)
{
    return event->phase == 'X' && event->category && event->name &&
           (*event->category | 0x20) == 'k' && !strcasecmp(event->category, "kernel") &&
           kernel_is_collective(event->name, event->details);
}

static int compare_starts(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;

    return COMPARE(a->start_ns, b->start_ns);
}

static int compare_series(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;

    return COMPARE(a->series, b->series) ?: compare_starts(a, b);
}

static void keep_earliest(struct collectives *collectives)
{
    qsort(collectives->kept.items, collectives->kept.count, sizeof(struct collective),
          compare_starts);
    collectives->kept.count = MIN(collectives->kept.count, COLLECTIVES_KEPT);
}

bool collectives_take(struct collectives *collectives, const struct import_event *event)
{
    if (LIKELY(!is_collective(event)) || !event->time_ns || event->duration_ns < 0 ||
        event->duration_ns > (INT64_C(1) << 50))
        return true;
    uint64_t series = kernel_series(event->name, event->details);
    uint64_t *total = map_insert(&collectives->totals, series);

    if (!total)
        return false;
    ++*total;
    if (collectives->kept.count == 2 * (size_t)COLLECTIVES_KEPT)
        keep_earliest(collectives);
    return ARRAY_PUSH(collectives->kept, (struct collective){series, event->time_ns,
                                                             event->time_ns + event->duration_ns});
}

void collectives_finish(struct collectives *collectives)
{
    if (!collectives->kept.count)
        return;
    keep_earliest(collectives);
    qsort(collectives->kept.items, collectives->kept.count, sizeof(struct collective),
          compare_series);
}

void collectives_free(struct collectives *collectives)
{
    ARRAY_FREE(collectives->kept);
    map_free(&collectives->totals);
}
