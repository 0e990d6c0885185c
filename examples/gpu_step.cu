/* Data-parallel steps with MPI, NCCL and CUDA, one GPU for each rank. The last rank computes three
 * times as long as the others.
 *
 *     mpirun -n 2 rankweave run --gpu -o gpu.json.gz -- ./gpu_step
 *     rankweave report gpu.json.gz
 */
#include <rankweave_cuda.h>

#include <mpi.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

enum {
    STEPS = 20,
    WEIGHTS = 1 << 22,
    BLOCK = 256
};

static void require(bool succeeded, const char *problem)
{
    if (succeeded)
        return;
    fprintf(stderr, "gpu_step: %s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check(ncclResult_t result)
{
    require(result == ncclSuccess, ncclGetErrorString(result));
}

static __global__ void find_gradients(const float *weights, float *gradients, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = weights[i];

    for (int round = 0; round < rounds; round++)
        value = value * 0.999F + 0.001F;
    gradients[i] = weights[i] - value;
}

static __global__ void descend(float *weights, const float *gradients)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    weights[i] -= 0.1F * gradients[i];
}

static void choose_device()
{
    MPI_Comm host;
    int local_rank, devices = 0;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);
    check(cudaGetDeviceCount(&devices));
    check(cudaSetDevice(local_rank % devices));
}

static ncclComm_t connect_ranks(int rank, int size)
{
    ncclUniqueId id;
    ncclComm_t comm;

    if (rank == 0)
        check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(ncclCommInitRank(&comm, size, id, rank));
    return comm;
}

static void step(float *weights, float *gradients, int rounds, ncclComm_t comm, cudaStream_t stream)
{
    {
        RANKWEAVE_CUDA_SPAN("gradients", stream);
        find_gradients<<<WEIGHTS / BLOCK, BLOCK, 0, stream>>>(weights, gradients, rounds);
    }
    check(ncclAllReduce(gradients, gradients, WEIGHTS, ncclFloat, ncclAvg, comm, stream));
    RANKWEAVE_CUDA_SPAN("update", stream);
    descend<<<WEIGHTS / BLOCK, BLOCK, 0, stream>>>(weights, gradients);
}

int main(int argc, char **argv)
{
    int rank, size;
    float *weights, *gradients, first;
    cudaStream_t stream;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    choose_device();
    ncclComm_t comm = connect_ranks(rank, size);
    check(cudaStreamCreate(&stream));
    check(cudaMalloc(&weights, WEIGHTS * sizeof *weights));
    check(cudaMalloc(&gradients, WEIGHTS * sizeof *gradients));
    check(cudaMemsetAsync(weights, 0, WEIGHTS * sizeof *weights, stream));

    for (int i = 0; i < STEPS; i++) {
        nvtxRangePushA("step");
        step(weights, gradients, rank == size - 1 ? 30000 : 10000, comm, stream);
        check(cudaStreamSynchronize(stream));
        nvtxRangePop();
        rankweave_frame(NULL);
    }
    check(cudaMemcpy(&first, weights, sizeof first, cudaMemcpyDeviceToHost));
    if (rank == 0)
        printf("the first weight is %.3f\n", first);
    check(ncclCommDestroy(comm));
    return MPI_Finalize();
}
