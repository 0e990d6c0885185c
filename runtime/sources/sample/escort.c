#include "sources/sample/escort.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLICE_NS = 100000,
    LOYAL_PERIODS = 3
};

/* The kernel's struct sched_attr, which only new C libraries declare. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

static struct escort {
    bool has_begun, can_preempt;
    pid_t thread;
    uint32_t cpu;
    uint64_t time_ns;
} escort;

/* From Linux 6.12 on, a thread that wakes goes first if its slice is the shorter one. Behind a
 * real-time thread, we would never get the CPU. */
static bool ask_for_short_slices(void)
{
    struct scheduling own = {0};

    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_OTHER)
        return false;
    own.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &own, 0);
    return true;
}

void escort_follow(pid_t thread, uint32_t cpu, uint64_t time_ns, uint64_t period_ns)
{
    cpu_set_t cpus;

    if (!escort.has_begun)
        escort = (struct escort){true, ask_for_short_slices(), .cpu = UINT32_MAX};
    /* Hopping between threads that run side by side would make us late for all of them. */
    if (!escort.can_preempt ||
        (thread != escort.thread && time_ns < escort.time_ns + LOYAL_PERIODS * period_ns))
        return;
    escort.thread = thread;
    escort.time_ns = time_ns;
    if (cpu == escort.cpu)
        return;
    escort.cpu = cpu;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

void escort_forget(void)
{
    escort = (struct escort){0};
}
