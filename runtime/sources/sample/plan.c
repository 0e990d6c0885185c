#include "sources/sample/plan.h"

#include "base/files.h"
#include "base/local_ranks.h"
#include "record/images.h"
#include "record/python.h"
#include "sources/sample/frame_rules.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HARDWARE_COUNTERS = (1 << COUNTER_PAGE_FAULTS) - 1,
    SOFTWARE_COUNTERS = 1 << COUNTER_PAGE_FAULTS | 1 << COUNTER_TASK_CLOCK,
    STACK_COPY_SIZE = 16 << 10,
    LEAST_STACK_COPY_SIZE = 2 << 10,
    LEAST_SAMPLES_BUFFERED = 16,
    LEAST_BUFFER_SIZE = 32 << 10,
    SWITCHES_BUFFER_SIZE = 256 << 10,
    USUAL_BUFFER_SIZE = 4 << 20, /* at 1 kHz, it then wakes us about when usage is due */
    LARGEST_BUFFER_SIZE = 8 << 20,
    IDLE_THREADS = 3 /* MPI libraries have a few */
};

static long kernel_setting(const char *name, long otherwise)
{
    char path[64], text[32];

    snprintf(path, sizeof path, "/proc/sys/kernel/perf_event_%s", name);
    return file_read_text(path, text, sizeof text) ? strtol(text, NULL, 10) : otherwise;
}

static void add_missing(struct plan *plan, const char *what, const char *why)
{
    size_t length = strlen(plan->missing);

    if (!strstr(plan->missing, what))
        snprintf(plan->missing + length, sizeof plan->missing - length, "%s%s, because %s",
                 length ? "; " : "", what, why);
}

void plan_lacks(struct plan *plan, const char *what, const char *why)
{
    size_t length = strlen(plan->missing);

    add_missing(plan, what, why);
    if (strlen(plan->missing) != length)
        plan->request.report_missing(plan->missing, true);
}

static const char *explain_refusal(int error, char *text, size_t size)
{
    long paranoia = kernel_setting("paranoid", 0);

    if ((error == EACCES || error == EPERM) && paranoia > 2)
        snprintf(text, size, "kernel.perf_event_paranoid is %ld and must be 2 or less", paranoia);
    else if (error == EACCES || error == EPERM || error == ENOSYS)
        snprintf(text, size,
                 "perf_event_open is refused (%s) by a seccomp filter, as in many containers, by a "
                 "security module, or by a kernel built without it",
                 strerror(error));
    else if (error == ENOMEM)
        snprintf(text, size,
                 "no more memory can be locked: raise ulimit -l or kernel.perf_event_mlock_kb");
    else if (error == EMFILE)
        snprintf(text, size, "no descriptor was free: raise ulimit -n");
    else
        snprintf(text, size, "perf_event_open failed (%s); we need Linux 4.17 or later",
                 strerror(error));
    return text;
}

void plan_lacks_events(struct plan *plan, const char *what, int error)
{
    char why[256];

    plan_lacks(plan, what, explain_refusal(error, why, sizeof why));
}

/* The allowance is the user's, for each CPU, and so shared by the ranks of a host. Beyond it counts
 * the process's own limit, of which we leave half to the network's buffers. */
static void plan_memory(struct plan *plan)
{
    long cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), ranks = MAX(local_rank_count(), 1);
    struct rlimit limit = {0};
    cpu_set_t allowed;

    long own_cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? cpus : CPU_COUNT(&allowed);
    getrlimit(RLIMIT_MEMLOCK, &limit);
    plan->lockable_bytes = (size_t)(kernel_setting("mlock_kb", 516) * 1024 * cpus / ranks) +
                           MIN(limit.rlim_cur, SIZE_MAX / 2) / 2;
    plan->expected_threads = (size_t)MAX(MIN(own_cpus, cpus / ranks), 1);
}

size_t plan_least_buffer_size(void)
{
    return MAX((size_t)getpagesize(), LEAST_BUFFER_SIZE);
}

/* Threads beyond one for each CPU are mostly idle, or short-lived, and get less. */
size_t plan_buffer_size(const struct plan *plan, size_t thread_count)
{
    size_t left = plan->lockable_bytes - MIN(streams_locked_bytes(), plan->lockable_bytes);
    size_t to_come = plan->expected_threads - MIN(thread_count, plan->expected_threads);
    size_t wanted = MAX((size_t)USUAL_BUFFER_SIZE * plan->request.hz / 1000, SWITCHES_BUFFER_SIZE);
    size_t size = plan_least_buffer_size();

    wanted = MIN(wanted, LARGEST_BUFFER_SIZE) / (to_come ? 1 : 4);
    while (2 * size <= MIN(wanted, left / (to_come ? to_come + 1 : IDLE_THREADS)))
        size *= 2;
    return size;
}

/* Each sample takes the whole size from the buffer, so only deep stacks get more than the usual. */
uint32_t plan_copy_size(size_t buffer_size, uint64_t reach)
{
    size_t size = STACK_COPY_SIZE;

    while (size < MIN(reach, LARGEST_STACK_COPY_SIZE))
        size *= 2;
    size = MIN(MIN(size, LARGEST_STACK_COPY_SIZE), buffer_size / LEAST_SAMPLES_BUFFERED);
    return (uint32_t)MAX(size, LEAST_STACK_COPY_SIZE);
}

struct perf_event_attr plan_leader_for(const struct plan *plan, size_t buffer_size, uint64_t reach)
{
    struct perf_event_attr leader = plan->leader;

    leader.wakeup_watermark = (uint32_t)(buffer_size / 8 * 3);
    if (leader.sample_type & PERF_SAMPLE_STACK_USER)
        leader.sample_stack_user = plan_copy_size(buffer_size, reach);
    return leader;
}

static unsigned usable_hardware(struct plan *plan)
{
    unsigned usable = 0;
    char names[128] = "", why[256];
    int refusal = 0;

    for (unsigned i = 0; i < COUNTER_PAGE_FAULTS; i++) {
        int error = stream_probe(plan->timer, 1U << i);
        size_t length = strlen(names);

        if (!error || error == EBUSY) {
            usable |= 1U << i;
            continue;
        }
        snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "",
                 counter_name(i));
        refusal = error;
    }
    if (refusal)
        add_missing(plan, usable ? names : "hardware counters",
                    refusal == EACCES || refusal == EPERM || refusal == EMFILE
                        ? explain_refusal(refusal, why, sizeof why)
                    : usable ? "this processor does not count that"
                             : "the kernel finds no performance monitoring unit (PMU), which "
                               "most virtual machines lack");
    return usable;
}

/* With cores of two kinds, a group with hardware counters runs on only one kind. */
static void plan_counters(struct plan *plan)
{
    unsigned hardware = usable_hardware(plan);
    bool is_hybrid = access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;

    plan->groups[0] = SOFTWARE_COUNTERS;
    if (!hardware || (!is_hybrid && !stream_probe(plan->timer, hardware | SOFTWARE_COUNTERS))) {
        plan->groups[0] |= hardware;
        return;
    }
    for (unsigned pair = 3; pair & HARDWARE_COUNTERS; pair <<= 2) {
        unsigned *last = &plan->groups[plan->group_count - 1], members = pair & hardware;
        int error = members ? stream_probe(plan->timer, members) : 0;

        if (error && error != EBUSY)
            add_missing(plan, "some hardware counters", "the processor cannot count two at once");
        else if (plan->group_count > 1 && !stream_probe(plan->timer, *last | members))
            *last |= members;
        else if (members)
            plan->groups[plan->group_count++] = members;
    }
}

static void plan_timer(struct plan *plan)
{
    long highest_hz = kernel_setting("max_sample_rate", 0);

    /* The kernel throttles an event that comes even near the limit. */
    if (highest_hz > 1 && plan->request.hz > highest_hz) {
        plan->request.hz = (uint32_t)highest_hz / 2;
        add_missing(plan, "samples at the full rate", "kernel.perf_event_max_sample_rate is lower");
    }
    plan->timer.config = PERF_COUNT_SW_CPU_CLOCK;
    plan->timer.sample_period = 1000000000 / plan->request.hz;
    plan->timer.sample_type |= plan->request.counts ? PERF_SAMPLE_READ : 0;
    plan->timer.exclude_kernel = 0;
    plan->timer.exclude_kernel = stream_probe(plan->timer, 0) != 0;
}

static uint64_t size_of_function(uint64_t address)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info found;

    return dladdr1((void *)(uintptr_t)address, &found, (void **)&symbol, RTLD_DL_SYMENT) && symbol
               ? symbol->st_size
               : 0;
}

/* Returns why there will be no Python frames, or NULL. */
static const char *plan_python(struct plan *plan)
{
    static struct cpython_pages pages;
    struct cpython python;
    uint64_t word;

    if (!python_open(&python))
        return "this interpreter is not a release of CPython 3.11 to 3.14 with the GIL";
    if (!plan->unwinds)
        return "stacks cannot be followed";
    python.process = getpid();
    python.pages = &pages;
    if (!cpython_read(&python, python.runtime, &word, sizeof word))
        return "process_vm_readv is refused";
    plan->python = python;
    plan->evaluator = python_evaluator();
    plan->evaluator_size = size_of_function(plan->evaluator);
    images_locate(&plan->evaluator, 1);
    return NULL;
}

void plan_make(struct plan *plan, const struct sample_request *request)
{
    const char *why_no_callers = request->hz ? frame_rules_prepare() : NULL;
    char why[256];

    *plan = (struct plan){.request = *request, .timer = stream_quiet_event(), .group_count = 1};
    plan->unwinds = request->hz && !why_no_callers;
    plan_memory(plan);
    plan->timer.watermark = 1;
    if (request->hz)
        plan_timer(plan);
    plan->leader = plan->timer;
    plan->leader.context_switch = plan->leader.comm = plan->leader.task = 1;
    if (request->hz) {
        plan->leader.sample_type |=
            PERF_SAMPLE_REGS_USER | (plan->unwinds ? PERF_SAMPLE_STACK_USER : 0);
        plan->leader.sample_regs_user = SAMPLED_REGISTERS;
    }
    int error = stream_probe(plan_leader_for(plan, 0, 0), 0);
    plan->has_events = !error;
    if (error)
        add_missing(plan,
                    request->counts ? "samples, counters and context switches"
                    : request->hz   ? "samples and context switches"
                                    : "context switches",
                    explain_refusal(error, why, sizeof why));
    if (!error && request->counts)
        plan_counters(plan);
    if (!error && why_no_callers)
        add_missing(plan, "the callers of sampled functions", why_no_callers);
    const char *why_no_python =
        !error && request->hz && python_evaluator() ? plan_python(plan) : NULL;
    if (why_no_python)
        add_missing(plan, "Python functions", why_no_python);
    bool deserves_warning = *plan->missing;
    /* This is how most systems are set up, so it is only noted. */
    if (!error && request->hz && plan->timer.exclude_kernel)
        add_missing(plan, "time in the kernel", "kernel.perf_event_paranoid is above 1");
    request->report_missing(plan->missing, deserves_warning);
}
