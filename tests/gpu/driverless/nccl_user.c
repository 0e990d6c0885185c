/* Calls the real libnccl, which refuses each call but still reports it through NVTX. */
#include <nccl.h>

int main(void)
{
    ncclUniqueId id = {0};
    ncclComm_t comm;

    ncclCommInitRank(&comm, 1, id, 0);
    ncclGroupStart();
    ncclAllReduce(NULL, NULL, 1000, ncclFloat, ncclSum, NULL, NULL);
    ncclSend(NULL, 5, ncclDouble, 3, NULL, NULL);
    ncclGroupEnd();
    return 0;
}
