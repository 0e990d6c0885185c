#include "report/gpu_report.h"

#include "trace/json_text/json_values.h"

#include <string.h>

enum {
    LISTED_KERNELS = 30,
    LISTED_COLLECTIVES = 100
};

static json_t *describe_rank(const struct gpu_times *times, int64_t last_arrivals)
{
    json_int_t span_ns = times->last_ns - times->first_ns;

    if (!times->has_work)
        return json_null();
    return json_pack("{sI sI sI sI sI sI sI}", "span_ns", span_ns, "idle_ns",
                     span_ns - gpu_time_ns(times, 0), "compute_ns",
                     (json_int_t)gpu_time_ns(times, 1 << GPU_COMPUTE), "comm_ns",
                     (json_int_t)gpu_time_ns(times, 1 << GPU_COMMUNICATION), "overlap_ns",
                     (json_int_t)gpu_time_ns(times, 1 << GPU_COMPUTE | 1 << GPU_COMMUNICATION),
                     "memory_ns", (json_int_t)gpu_time_ns(times, 1 << GPU_MEMORY), "last_arrivals",
                     (json_int_t)last_arrivals);
}

static bool add_to_ranks(json_t *ranks, const struct gpu_summary *gpu, const struct blame *blame)
{
    int64_t *last_arrivals = calloc(blame->rank_count, sizeof *last_arrivals);
    bool added = last_arrivals;

    for (size_t i = 0; added && i < gpu->collectives.count; i++)
        last_arrivals[blame_index_of(blame, gpu->collectives.items[i].last_rank)] +=
            gpu->collectives.items[i].wait_ns > 0;
    for (size_t i = 0; added && i < blame->rank_count; i++)
        added = json_object_set_new(json_array_get(ranks, i), "gpu",
                                    gpu->ranks ? describe_rank(&gpu->ranks[i], last_arrivals[i])
                                               : json_null()) == 0;
    free(last_arrivals);
    return added;
}

static json_t *describe_kernel_types(const struct gpu_summary *gpu, size_t rank_count)
{
    json_t *list = json_array();

    for (unsigned set = 1; set < CLASS_SETS; set++) {
        json_int_t time_ns = 0;

        for (size_t i = 0; i < rank_count; i++)
            time_ns = saturated_sum(time_ns, gpu->ranks[i].set_ns[set]);
        if (!time_ns)
            continue;
        json_t *classes = json_array();

        for (enum gpu_class class = 0; class < GPU_NOT_WORK; class ++)
            if (set >> class & 1)
                classes = with_item(classes, json_string(gpu_class_name(class)));
        list = with_item(list, json_pack("{so sI}", "classes", classes, "time_ns", time_ns));
    }
    return list;
}

static int compare_kernels(const void *left, const void *right)
{
    const struct named_kernel *a = left, *b = right;

    return COMPARE(b->total.total_ns, a->total.total_ns)
               ?: strcmp(a->name, b->name) ?: COMPARE(a->total.class, b->total.class);
}

static json_t *describe_kernels(struct gpu_summary *gpu)
{
    json_t *list = json_array();

    if (gpu->kernels.count)
        qsort(gpu->kernels.items, gpu->kernels.count, sizeof(struct named_kernel), compare_kernels);
    for (size_t i = 0; i < MIN(gpu->kernels.count, LISTED_KERNELS); i++) {
        const struct kernel_total *sum = &gpu->kernels.items[i].total;

        list = with_item(
            list,
            json_pack("{so ss sI sI sI}", "name", any_string(gpu->kernels.items[i].name), "class",
                      gpu_class_name(sum->class), "count", (json_int_t)sum->count, "total_ns",
                      (json_int_t)sum->total_ns, "max_ns", (json_int_t)sum->max_ns));
    }
    return list;
}

/* They come in an order that depends on the team, so every field that is shown breaks ties. */
static int compare_times(const void *left, const void *right)
{
    const struct gpu_collective *a = left, *b = right;

    return COMPARE(a->last_start_ns, b->last_start_ns) ?: COMPARE(a->last_rank, b->last_rank)
        ?: COMPARE(a->first_start_ns, b->first_start_ns) ?: strcmp(a->name, b->name)
        ?: COMPARE(a->member_count, b->member_count) ?: COMPARE(a->end_spread_ns, b->end_spread_ns)
        ?: COMPARE(a->wait_ns, b->wait_ns);
}

static int compare_waiting(const void *left, const void *right)
{
    const struct gpu_collective *a = left, *b = right;

    return COMPARE(b->wait_ns, a->wait_ns) ?: compare_times(a, b);
}

static json_t *describe_collective(const struct gpu_collective *collective)
{
    return json_pack(
        "{so sI sI so sI sI sI}", "name", any_string(collective->name), "start_ns",
        (json_int_t)collective->first_start_ns, "ranks", (json_int_t)collective->member_count,
        "last_rank", known_or_null(collective->wait_ns ? collective->last_rank : UNKNOWN),
        "start_spread_ns", (json_int_t)(collective->last_start_ns - collective->first_start_ns),
        "end_spread_ns", (json_int_t)collective->end_spread_ns, "wait_ns",
        (json_int_t)collective->wait_ns);
}

static json_t *describe_collectives(struct gpu_summary *gpu)
{
    struct gpu_collective *all = gpu->collectives.items;
    size_t listed = MIN(gpu->collectives.count, LISTED_COLLECTIVES);
    json_t *list = json_array();

    if (listed) {
        qsort(all, gpu->collectives.count, sizeof *all, compare_waiting);
        qsort(all, listed, sizeof *all, compare_times);
    }
    for (size_t i = 0; i < listed; i++)
        list = with_item(list, describe_collective(&all[i]));
    return list;
}

static json_t *summarise(struct gpu_summary *gpu, size_t rank_count)
{
    return json_pack("{so so so sI sI ss?}", "kernel_types", describe_kernel_types(gpu, rank_count),
                     "kernels", describe_kernels(gpu), "collectives", describe_collectives(gpu),
                     "matched_collectives", (json_int_t)gpu->collectives.count, "unmatched_kernels",
                     (json_int_t)gpu->unmatched_kernels, "unmatched_reason", gpu->unmatched_reason);
}

json_t *with_gpu(json_t *report, struct gpu_summary *gpu, const struct blame *blame)
{
    if (!add_to_ranks(json_object_get(report, "ranks"), gpu, blame))
        return with_field(report, "gpu", NULL);
    return with_field(report, "gpu", gpu->ranks ? summarise(gpu, blame->rank_count) : json_null());
}
