/* rankweave run nvtx_ranges COUNT: what an NVTX range costs, in ns. */
#include "programs/timing.h"

#include <nvtx3/nvToolsExt.h>

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1);

    nvtxMarkA("the first call loads the injection");
    double start = seconds();
    for (long i = 0; i < count; i++) {
        nvtxRangePushA("forward");
        nvtxRangePop();
    }
    printf("%f\n", (seconds() - start) / (double)count * 1e9);
    return 0;
}
