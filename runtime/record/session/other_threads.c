#include "record/session/other_threads.h"

#include "base/files.h"
#include "base/loaded_libraries.h"
#include "record/facts.h"
#include "record/loader.h"
#include "record/state.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    THREAD_LIMIT = 1024,
    /* A pool's thread that was never used has slept less often than this. */
    SLEEPS_OF_ACTIVE_THREAD = 8
};

struct early_thread {
    pid_t id;
    bool is_of_mpi;
    int64_t running_ns;
};

static struct early_thread early[THREAD_LIMIT];
static size_t early_count;
static bool expects_mpi;
static int64_t process_begin_ns;

static int64_t read_clock(clockid_t clock)
{
    struct timespec used;

    return clock_gettime(clock, &used) == 0 ? used.tv_sec * INT64_C(1000000000) + used.tv_nsec : 0;
}

/* Linux's number for a thread's CPU clock, which libc gives only for a pthread_t. */
static int64_t running_ns_of(pid_t thread)
{
    return read_clock((clockid_t)(~(unsigned)thread << 3 | 6));
}

/* 0 after the last. */
static pid_t next_thread(DIR *threads)
{
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    if (threads)
        closedir(threads);
    return 0;
}

static struct early_thread *find_early(pid_t thread)
{
    for (size_t i = 0; i < early_count; i++)
        if (early[i].id == thread)
            return &early[i];
    return NULL;
}

static void add_new_threads(bool are_of_mpi)
{
    DIR *threads = opendir("/proc/self/task");

    for (pid_t thread; (thread = next_thread(threads));)
        if (!find_early(thread) && early_count < THREAD_LIMIT)
            early[early_count++] = (struct early_thread){thread, are_of_mpi, running_ns_of(thread)};
}

void other_threads_expect_mpi(void)
{
    early_count = 0;
    add_new_threads(false);
    expects_mpi = true;
}

/* An MPI rank begins twice: with the session, and when MPI_Init has ended. */
void other_threads_begin(void)
{
    expects_mpi &= session_identity()->leads_family;
    early_count = expects_mpi ? early_count : 0;
    add_new_threads(expects_mpi);
    for (size_t i = 0; i < early_count; i++)
        early[i].running_ns = running_ns_of(early[i].id);
    process_begin_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

const char *other_threads_openmp(void)
{
    int saved_errno = errno;
    const char *fact = NULL;

    if (!session_is_recording() || !loader_enter())
        return NULL;
    if (library_is_loaded("librankweave-openmp."))
        fact = "traced";
    else if (library_is_loaded("libgomp") || library_is_loaded("libomp.") ||
             library_is_loaded("libomp-") || library_is_loaded("libiomp5"))
        fact = "loaded";
    loader_leave();
    errno = saved_errno;
    return fact;
}

static bool is_named_as_helper(const char *status)
{
    static const char *const starts[] = {"Name:\trankweave-", "Name:\tcuda", "Name:\tNCCL"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(status, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static long sleeps_in(const char *status)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    const char *line = strstr(status, key);

    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

void other_threads_end(pid_t leader, int64_t leader_ns, const char *openmp)
{
    static char status[8192];
    /* This has the threads that have ended, too. */
    int64_t running_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID) - process_begin_ns - leader_ns;
    int64_t active = 0;

    if (openmp)
        facts_set(rankweave_string("openmp", openmp));
    /* There, the threads that communicate start at any time, and cannot be told from the rest. */
    if (session_identity()->is_in_torch_job)
        return;
    DIR *threads = opendir("/proc/self/task");
    for (pid_t thread; (thread = next_thread(threads));) {
        const struct early_thread *known = find_early(thread);
        char path[64];

        if (thread == leader)
            continue;
        snprintf(path, sizeof path, "/proc/self/task/%d/status", (int)thread);
        file_read_text(path, status, sizeof status);
        if ((known && known->is_of_mpi) || is_named_as_helper(status))
            running_ns -= running_ns_of(thread) - (known ? known->running_ns : 0);
        else
            active += sleeps_in(status) >= SLEEPS_OF_ACTIVE_THREAD;
    }
    facts_set(rankweave_int("other_threads_ns", MAX(running_ns, 0)));
    facts_set(rankweave_int("active_threads", active));
}
