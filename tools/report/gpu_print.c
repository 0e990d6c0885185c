#include "analysis/gpu/kernel_name.h"
#include "base/notice.h"
#include "report/gpu_report.h"

#include <stdio.h>

enum {
    PRINTED_KERNELS = 3
};

static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static double total(const json_t *ranks, const char *key)
{
    double sum = 0;

    for (size_t i = 0; i < json_array_size(ranks); i++)
        sum += (double)number(json_object_get(json_array_get(ranks, i), "gpu"), key);
    return sum;
}

static void print_shares(const json_t *ranks)
{
    double percent_ns = MAX(total(ranks, "span_ns"), 1) / 100, comm_ns = total(ranks, "comm_ns");

    printf("\nGPU time       compute %.0f%%, communication %.0f%%",
           total(ranks, "compute_ns") / percent_ns, comm_ns / percent_ns);
    if (comm_ns > 0)
        printf(" (%.0f%% of it overlapped)", 100 * total(ranks, "overlap_ns") / comm_ns);
    printf(", memory %.0f%%, idle %.0f%%\n", total(ranks, "memory_ns") / percent_ns,
           total(ranks, "idle_ns") / percent_ns);
}

static void print_kernel(const char *heading, const json_t *kernel)
{
    struct text name = short_kernel_name(json_string_value(json_object_get(kernel, "name")));

    make_printable(name.text);
    printf("%-15s%8s  %s\n", heading, duration(number(kernel, "total_ns")).text, name.text);
}

static void print_collectives(const json_t *gpu, const json_t *ranks)
{
    uint64_t matched = number(gpu, "matched_collectives"), most = 0, latest = 0;
    const char *reason = json_string_value(json_object_get(gpu, "unmatched_reason"));

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        uint64_t arrivals = number(json_object_get(rank, "gpu"), "last_arrivals");

        if (arrivals > most) {
            most = arrivals;
            latest = number(rank, "rank");
        }
    }
    if (most)
        printf("collectives    rank %llu is the last to arrive %s in %s\n",
               (unsigned long long)latest, counted(most, "time").text,
               counted(matched, "collective").text);
    else if (matched)
        printf("collectives    no rank is provably late at any of %s\n",
               counted(matched, "collective").text);
    if (reason && json_array_size(ranks) > 1)
        printf("not matched    %s:\n               %s\n",
               counted(number(gpu, "unmatched_kernels"), "communication kernel").text, reason);
}

void gpu_print(const json_t *report)
{
    const json_t *gpu = json_object_get(report, "gpu"), *ranks = json_object_get(report, "ranks");
    const json_t *kernels = json_object_get(gpu, "kernels");

    if (!json_is_object(gpu))
        return;
    print_shares(ranks);
    for (size_t i = 0; i < MIN(json_array_size(kernels), PRINTED_KERNELS); i++)
        print_kernel(i ? "" : "top kernels", json_array_get(kernels, i));
    print_collectives(gpu, ranks);
}
