/* rankweave run --gpu nccl_callbacks COUNT: what all of the NCCL plugin's callbacks for one
 * collective on one channel cost together, in ns, and how many it made. No NCCL and no GPU take
 * part: this calls the plugin as NCCL 2.28 does, and on one thread. */
#include "sources/nccl/profiler_abi.h"

#include "timing.h"

#include <dlfcn.h>

enum {
    GROUP_CALL = 256,
    KERNEL_LAUNCH = 2048,
    ROUNDS = 9
};

static const struct profiler *plugin;
static void *context;

static void *start(struct profiled_event *event, void *parent)
{
    void *handle = NULL;

    event->parent = parent;
    plugin->start_event(context, &handle, event);
    return handle;
}

static void stop(void *handle)
{
    if (handle)
        plugin->stop_event(handle);
}

static void do_collective(uint64_t sequence)
{
    static struct profiled_event group_call = {.type_v5 = GROUP_CALL},
                                 call = {.type_v5 = PROFILED_COLLECTIVE_CALL},
                                 launch = {.type_v5 = KERNEL_LAUNCH},
                                 group = {.type_v5 = PROFILED_GROUP},
                                 channel = {.type_v5 = PROFILED_CHANNEL},
                                 collective = {.type_v5 = PROFILED_COLLECTIVE,
                                               .collective = {.function = "AllReduce",
                                                              .count = 1024,
                                                              .datatype = "ncclBfloat16",
                                                              .channels = 1,
                                                              .algorithm = "RING",
                                                              .protocol = "LL128"}};
    uint64_t end_ns = (channel.channel.gpu_ns += 200) + 100;
    void *outer = start(&group_call, NULL), *called = start(&call, outer);

    stop(called);
    stop(start(&launch, outer));
    collective.collective.sequence = sequence;
    void *grouped = start(&group, NULL), *enqueued = start(&collective, called);
    stop(enqueued);
    stop(grouped);
    stop(outer);
    void *running = start(&channel, enqueued);
    plugin->record_state(running, STATE_CHANNEL_ENDED, &end_ns);
    stop(running);
}

static int compare_costs(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1);
    const char *path = getenv("NCCL_PROFILER_PLUGIN");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    double costs[ROUNDS];
    uint64_t sequence = 0;
    int mask;

    if (!library || !(plugin = dlsym(library, "ncclProfiler_v5"))) {
        fprintf(stderr, "%s: start it with 'rankweave run --gpu'\n", argv[0]);
        return 2;
    }
    plugin->init_v5(&context, 0x1234, &mask, "bench", 1, 2, 0, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        double begin = seconds();

        for (long i = 0; i < count; i++)
            do_collective(sequence++);
        costs[round] = (seconds() - begin) / (double)count * 1e9;
    }
    plugin->finalize(context);
    qsort(costs, ROUNDS, sizeof *costs, compare_costs);
    printf("%f %ld\n", costs[ROUNDS / 2], ROUNDS * count);
    return 0;
}
