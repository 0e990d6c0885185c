/* CUDA spans around real kernels, a real graph capture and a real reset. The limits hold however
 * busy the machine is. */
#include <rankweave_cuda.h>

#include "real_gpu.h"

#include <pthread.h>
#include <unistd.h>

#define TRACE "real_gpu_spans.json"
/* What the anchors may be off by, where a round trip to the GPU is slow. */
#define SLACK_US 50

enum {
    ROUNDS = 30,
    KERNEL_US = 2000
};

static cudaStream_t new_stream(unsigned flags)
{
    cudaStream_t stream = NULL;

    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

static void time_kernel(const char *name, cudaStream_t stream)
{
    RANKWEAVE_CUDA_SPAN_NAMED("span", name, stream);
    launch_spin(stream, KERNEL_US * 1000ULL);
}

/* The second kernel starts long after it was launched, and the pauses need new anchors. */
static void run_rounds(cudaStream_t stream)
{
    for (int i = 0; i < ROUNDS; i++) {
        RANKWEAVE_SPAN("round");
        {
            RANKWEAVE_CUDA_SPAN("pair", stream);
            time_kernel("first", stream);
            time_kernel("second", stream);
        }
        CHECK_CUDA(cudaStreamSynchronize(stream));
        RANKWEAVE_SPAN("pause");
        usleep(50000);
    }
}

static void check_rounds(void)
{
    struct slices launches = slices_in(TRACE, "pair", "span"),
                  pauses = slices_in(TRACE, "pause", "span"),
                  pairs = slices_in(TRACE, "pair", "gpu_span"),
                  firsts = slices_in(TRACE, "first", "gpu_span"),
                  seconds = slices_in(TRACE, "second", "gpu_span");
    double shortest_us = 1e9, soonest_us = 1e9;

    if (!CHECK(pairs.count == ROUNDS && firsts.count == ROUNDS && seconds.count == ROUNDS))
        return;
    for (int i = 0; i < ROUNDS; i++) {
        struct slice pair = pairs.items[i], first = firsts.items[i], second = seconds.items[i];
        double length_us = second.end_us - second.start_us;
        double until_seen_us = pauses.items[i].start_us - pair.end_us;

        CHECK(launches.items[i].start_us < pair.start_us && until_seen_us > -SLACK_US);
        CHECK(pair.start_us < first.start_us && first.end_us < second.start_us &&
              second.end_us < pair.end_us);
        CHECK(pair.track == first.track && pair.track == second.track);
        CHECK(length_us > KERNEL_US - 5);
        shortest_us = length_us < shortest_us ? length_us : shortest_us;
        soonest_us = until_seen_us < soonest_us ? until_seen_us : soonest_us;
    }
    printf("a kernel of %d us took %.1f us at best; the host saw an end after %.1f us at best\n",
           KERNEL_US, shortest_us, soonest_us);
    CHECK(shortest_us < KERNEL_US + SLACK_US && soonest_us < 2 * SLACK_US);
}

/* The pause makes its span collect the earlier ones and take an anchor. */
static void *work_beside_capture(void *stream)
{
    usleep(150000);
    RANKWEAVE_CUDA_SPAN("beside", stream);
    return NULL;
}

static void capture_graph(void)
{
    cudaStream_t captured = new_stream(cudaStreamDefault),
                 beside = new_stream(cudaStreamNonBlocking);
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    size_t nodes = 0;
    pthread_t thread;

    time_kernel("before", beside);
    CHECK_CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    time_kernel("captured", captured);
    RANKWEAVE_CUDA_BEGIN("captured", NULL);
    RANKWEAVE_CUDA_END();
    pthread_create(&thread, NULL, work_beside_capture, beside);
    pthread_join(thread, NULL);
    CHECK_EQ(rankweave_flush(), 0);
    if (!CHECK_CUDA(cudaStreamEndCapture(captured, &graph)))
        return;
    CHECK_CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    CHECK_EQ(nodes, 1);
    CHECK_CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    RANKWEAVE_CUDA_SPAN("replay", captured);
    CHECK_CUDA(cudaGraphLaunch(executable, captured));
}

static void keep_last_error(void)
{
    CHECK_CUDA(cudaGetLastError());
    CHECK_EQ(cudaSetDevice(1000), cudaErrorInvalidDevice);
    RANKWEAVE_CUDA_BEGIN("legacy", NULL);
    RANKWEAVE_CUDA_END();
    CHECK_EQ(rankweave_flush(), 0);
    CHECK_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
}

static void reset_device(void)
{
    RANKWEAVE_CUDA_BEGIN("reset", NULL);
    CHECK_CUDA(cudaDeviceReset());
    CHECK_CUDA(cudaFree(NULL));
    RANKWEAVE_CUDA_END();
    time_kernel("afterwards", NULL);
}

int main(void)
{
    static const char *const timed[] = {"before", "beside", "replay",
                                        "legacy", "own",    "afterwards"};

    skip_without_gpu();
    launch_spin(NULL, 1);
    if (!CHECK_CUDA(cudaGetLastError()) || !CHECK_CUDA(cudaDeviceSynchronize()) ||
        !CHECK_EQ(rankweave_enable(TRACE), 0))
        return check_result();
    run_rounds(new_stream(cudaStreamNonBlocking));
    capture_graph();
    time_kernel("own", cudaStreamPerThread);
    keep_last_error();
    reset_device();
    CHECK_EQ(rankweave_disable(), 0);
    CHECK_CUDA(cudaDeviceSynchronize());

    check_rounds();
    for (size_t i = 0; i < sizeof timed / sizeof *timed; i++)
        if (slices_in(TRACE, timed[i], "gpu_span").count != 1)
            check_fail("'%s' has no slice on the GPU\n", timed[i]);
    CHECK_EQ(slices_in(TRACE, "captured", "gpu_span").count, 0);
    CHECK_EQ(slices_in(TRACE, "reset", "gpu_span").count, 0);
    CHECK(slices_in(TRACE, "own", "gpu_span").items->track !=
          slices_in(TRACE, "legacy", "gpu_span").items->track);
    return check_result();
}
