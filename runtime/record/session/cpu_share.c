#include "record/session/cpu_share.h"

#include "base/cpu_list.h"
#include "base/files.h"
#include "clock/clock.h"
#include "record/facts.h"
#include "record/session/io_counts.h"
#include "record/session/other_threads.h"
#include "record/state.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct cpu_times {
    int64_t time_ns, running_ns, preempted_ns;
};

static pid_t thread;
static clockid_t thread_clock;
static struct cpu_times first;
static uint32_t generation; /* of the session that is being measured, or 0 */

static bool read_cpu_times(struct cpu_times *times)
{
    char path[64], text[128], *rest;
    struct timespec used;

    if (clock_gettime(thread_clock, &used) != 0)
        return false;
    snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", (int)thread);
    file_read_text(path, text, sizeof text);
    /* A kernel that keeps no such statistics has no file, or zeros in it. */
    bool is_kept = strtoll(text, &rest, 10) > 0;
    *times = (struct cpu_times){clock_steady_ns(), used.tv_sec * INT64_C(1000000000) + used.tv_nsec,
                                strtoll(rest, NULL, 10)};
    return is_kept;
}

/* Two hardware threads of one core are named by the lower. */
static int64_t core_of(size_t cpu)
{
    char path[96], text[32];

    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list",
             cpu);
    return file_read_text(path, text, sizeof text) ? strtoll(text, NULL, 10) : (int64_t)cpu;
}

static void note_affinity(void)
{
    static struct cpu_list cpus;
    static char text[CPU_LIST_TEXT_SIZE];

    if (sched_getaffinity(thread, sizeof cpus, (cpu_set_t *)&cpus) != 0 ||
        !cpu_list_write(&cpus, text))
        return;
    facts_set(rankweave_string("affinity", text));
    if (cpu_list_count(&cpus) == 1)
        facts_set(rankweave_int("core", core_of(strtoul(text, NULL, 10))));
}

void cpu_share_begin_locked(void)
{
    thread = gettid();
    note_affinity();
    facts_write();
    bool can_measure =
        pthread_getcpuclockid(pthread_self(), &thread_clock) == 0 && read_cpu_times(&first);
    io_counts_begin();
    generation = can_measure ? session_generation : 0;
    other_threads_begin();
}

void cpu_share_begin(void)
{
    struct session_lock lock = session_lock();

    if (session_is_recording())
        cpu_share_begin_locked();
    session_unlock(lock);
}

void cpu_share_end(void)
{
    const char *openmp = other_threads_openmp();
    struct session_lock lock = session_lock();
    struct cpu_times last;

    if (session_is_recording() && generation == session_generation && read_cpu_times(&last)) {
        int64_t running_ns = last.running_ns - first.running_ns;
        int64_t preempted_ns = last.preempted_ns - first.preempted_ns;
        int64_t blocked_ns = last.time_ns - first.time_ns - running_ns - preempted_ns;

        note_affinity();
        facts_set(rankweave_int("running_ns", running_ns));
        facts_set(rankweave_int("preempted_ns", preempted_ns));
        facts_set(rankweave_int("blocked_ns", MAX(blocked_ns, 0)));
        io_counts_end();
        other_threads_end(thread, running_ns, openmp);
        facts_write();
    }
    generation = 0;
    session_unlock(lock);
}
