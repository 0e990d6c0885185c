/* Two ranks of the real NCCL on one GPU, under `rankweave run --gpu`. NCCL allows that if it takes
 * them for different hosts, and then connects them through the loopback interface.
 *
 * Its argument is the command `rankweave`. It starts itself again for each rank. */
#include <rankweave_cuda.h>

#include "real_gpu.h"

#include <nccl.h>

#define TRACE "real_gpu_nccl.json"
#define ID_FILE "real_gpu_nccl.id"
#define CHECK_NCCL(call) CHECK_EQ(call, ncclSuccess)

enum {
    STEPS = 5,
    COUNT = 1 << 16
};

static int be_rank(int rank)
{
    static float values[COUNT];
    FILE *file = fopen(ID_FILE, "rb");
    ncclUniqueId id;
    ncclComm_t comm;
    cudaStream_t stream;
    void *buffer;

    for (int i = 0; i < COUNT; i++)
        values[i] = 1;
    if (!CHECK(file && fread(&id, sizeof id, 1, file) == 1 && fclose(file) == 0) ||
        !CHECK_CUDA(cudaMalloc(&buffer, sizeof values)) || !CHECK_CUDA(cudaStreamCreate(&stream)) ||
        !CHECK_CUDA(cudaMemcpy(buffer, values, sizeof values, cudaMemcpyHostToDevice)) ||
        !CHECK_NCCL(ncclCommInitRank(&comm, 2, id, rank)))
        return check_result();
    for (int step = 0; step < STEPS; step++) {
        RANKWEAVE_CUDA_SPAN("step", stream);
        launch_spin(stream, 1000000);
        CHECK_NCCL(ncclAllReduce(buffer, buffer, COUNT, ncclFloat, ncclSum, comm, stream));
    }
    CHECK_NCCL(rank ? ncclRecv(buffer, COUNT, ncclFloat, 0, comm, stream)
                    : ncclSend(buffer, COUNT, ncclFloat, 1, comm, stream));
    CHECK_CUDA(cudaStreamSynchronize(stream));
    CHECK_CUDA(cudaMemcpy(values, buffer, sizeof values, cudaMemcpyDeviceToHost));
    CHECK(values[0] == 1 << STEPS);
    CHECK_NCCL(ncclCommDestroy(comm));
    return check_result();
}

/* The plugin's times come from the GPU's timer, and those of the spans from events. */
static bool lies_in_a_step(struct slice operation, const struct slices *steps)
{
    const double slack_us = 500;

    for (int i = 0; i < steps->count; i++)
        if (steps->items[i].start_us < operation.start_us + slack_us &&
            operation.end_us < steps->items[i].end_us + slack_us)
            return true;
    return false;
}

static void check_trace(void)
{
    struct slices reductions = slices_in(TRACE, "ncclAllReduce", "nccl");
    struct slices steps = slices_in(TRACE, "step", "gpu_span");

    CHECK_EQ(reductions.count, 2 * STEPS);
    CHECK_EQ(steps.count, 2 * STEPS);
    for (int i = 0; i < reductions.count; i++) {
        CHECK_EQ(reductions.items[i].bytes, COUNT * sizeof(float));
        CHECK(reductions.items[i].end_us > reductions.items[i].start_us + 1);
        CHECK(lies_in_a_step(reductions.items[i], &steps));
    }
    CHECK_EQ(slices_in(TRACE, "ncclSend", "nccl").count, 1);
    CHECK_EQ(slices_in(TRACE, "ncclRecv", "nccl").count, 1);
#ifdef HAS_NVTX
    CHECK_EQ(slices_in(TRACE, "ncclAllReduce", "nvtx.NCCL").count, 2 * STEPS);
#endif
}

int main(int argc, char **argv)
{
    static const char job[] =
        "set -e; rm -rf " TRACE " " TRACE ".spool\n"
        "rank() { RANK=$1 WORLD_SIZE=2 NCCL_HOSTID=host$1 NCCL_ALLGATHERV_ENABLE=0 "
        "timeout 120 \"$TOOL\" run --gpu "
        "--gpu-times=always -o " TRACE " -- \"$SELF\" rank $1; }\n"
        "rank 0 & first=$!; rank 1; wait $first\n"
        "\"$TOOL\" merge " TRACE ".spool/* -o " TRACE "; \"$TOOL\" report " TRACE;
    ncclUniqueId id;
    FILE *file;

    if (argc == 3)
        return be_rank(*argv[2] == '1');
    skip_without_gpu();
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_DEBUG", "WARN", 0);
    if (CHECK_EQ(argc, 2) && !setenv("SELF", argv[0], 1) && !setenv("TOOL", argv[1], 1) &&
        CHECK_NCCL(ncclGetUniqueId(&id)) &&
        CHECK((file = fopen(ID_FILE, "wb")) && fwrite(&id, sizeof id, 1, file) == 1 &&
              fclose(file) == 0) &&
        CHECK_EQ(system(job), 0))
        check_trace();
    return check_result();
}
