/* nvtx_ranges: what an NVTX range costs, in ns of CPU time, beside a span with a run-time name.
 * Start it under `rankweave run`, with and without --no-nvtx. */
#include <rankweave.h>

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>

enum {
    COUNT = 300000
};

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    double start = cpu_ns();

    for (int i = 0; i < COUNT; i++) {
        RANKWEAVE_SPAN_NAMED("span", "forward");
    }
    double middle = cpu_ns();
    for (int i = 0; i < COUNT; i++) {
        nvtxRangePushA("forward");
        nvtxRangePop();
    }
    double span_ns = (middle - start) / COUNT, range_ns = (cpu_ns() - middle) / COUNT;
    printf("span %.0f ns, range %.0f ns, ratio %.2f\n", span_ns, range_ns, range_ns / span_ns);
    return 0;
}
