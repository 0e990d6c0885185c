/* The sampler's thread: its start, its rounds and its end. */
#include "modules/sample_module.h"

#include "base/own_thread.h"
#include "clock/clock.h"
#include "record/session/sources.h"
#include "sources/sample/harvest.h"
#include "sources/sample/proc.h"
#include "sources/sample/waker.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MS = 1000000,
    USAGE_INTERVAL_MS = 100,
    EARLY_USAGE_INTERVAL_MS = 80, /* if we are awake anyway, since waking is what costs */
    /* The kernel adds up the time of a running thread only every few milliseconds. */
    SHORTEST_USAGE_INTERVAL_MS = 20,
    LOSS_WAIT_MS = 20,
    PATIENCE_MS = 5000,
    WAKES_PER_ROUND = 32, /* a long round would make us late for the next sample */
    FRUITLESS_ROUND_LIMIT = 16
};

enum stage {
    STAGE_IDLE,
    STAGE_STARTING,
    STAGE_RUNNING,
    STAGE_STOPPING
};

/* Other threads wait on these. */
static uint32_t stage, own_id, rounds_asked, rounds_answered;
/* Held during a round. A child must not inherit the loader's lock from us, nor a descriptor. */
static pthread_mutex_t round_mutex = PTHREAD_MUTEX_INITIALIZER;
/* The forking thread that holds it. The first use of a thread-local would wait for the loader. */
static uint32_t forker;

static struct plan plan;
static thread_list threads;
static uint64_t round_ns, usage_ns;
static int64_t usage_cpu_ns;

static uint32_t get(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static void publish(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static bool move_on(enum stage from, enum stage to)
{
    uint32_t expected = from;

    return __atomic_compare_exchange_n(&stage, &expected, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

/* The caller may be a signal handler that has interrupted malloc, and so holds our thread up. */
static bool await_change(uint32_t *word, uint32_t value)
{
    uint64_t deadline_ns = clock_monotonic_ns() + (uint64_t)PATIENCE_MS * MS;

    while (get(word) == value && clock_monotonic_ns() < deadline_ns)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &(struct timespec){0, 100L * MS}, NULL,
                0);
    return get(word) != value;
}

/* After pthread_exit() in main, the process ends with its last thread, and ours must not count. */
static bool program_has_ended(const struct proc_status *process)
{
    struct proc_status status;
    thread_ids ids = {0};
    bool has_ended = process->state == 'Z' && proc_list_threads(&ids);

    for (size_t i = 0; has_ended && i < ids.count; i++)
        has_ended = proc_read_thread(ids.items[i], &status) &&
                    (status.state == 'Z' || strcmp(status.name, SAMPLER_THREAD_NAME) == 0);
    ARRAY_FREE(ids);
    return has_ended;
}

static void note_usage(uint64_t now_ns, const struct proc_status *process)
{
    int64_t cpu_ns = proc_others_cpu_ns(), passed_us = (int64_t)(now_ns - usage_ns) / 1000;
    bool is_measured = usage_ns && passed_us >= (int64_t)SHORTEST_USAGE_INTERVAL_MS * 1000;

    journal_usage(now_ns,
                  (struct usage_tail){is_measured ? MAX(cpu_ns - usage_cpu_ns, 0) / passed_us : -1,
                                      process->resident_bytes ?: -1});
    usage_ns = now_ns;
    usage_cpu_ns = cpu_ns;
}

/* Returns whether there was anything to do. */
static bool do_round(bool *is_last)
{
    bool starts_over = waker_is_lost();
    bool has_news = threads_take_alarms(&threads);
    struct proc_status process = {0};

    if (has_news && !starts_over && !*is_last)
        threads_look_around(&threads, &plan, (pid_t)own_id);
    uint64_t now_ns = round_ns = journal_now();
    bool is_due = *is_last || now_ns - usage_ns >= (uint64_t)EARLY_USAGE_INTERVAL_MS * MS;
    if (is_due && proc_read_process(&process))
        *is_last |= program_has_ended(&process);
    has_news |= harvest(&threads, &plan, now_ns, *is_last || starts_over) > 0;
    if (is_due)
        note_usage(now_ns, &process);
    threads_drop(&threads, *is_last || starts_over);
    if (plan.python.layout)
        threads_sort_out(&threads, &plan, now_ns);
    threads_deepen(&threads, &plan, now_ns);
    if (starts_over) {
        waker_close();
        waker_open();
    }
    if (plan.has_events && !*is_last &&
        (starts_over || (is_due && process.thread_count != threads.count + 1)))
        threads_look_around(&threads, &plan, (pid_t)own_id);
    return has_news || is_due;
}

/* Makes room, and wakes the thread that awaits our end, so that the last round finds the counts. */
static void ask_for_losses(void)
{
    bool is_any_full = false;

    for (size_t i = 0; i < threads.count; i++)
        is_any_full |= stream_is_nearly_full(&threads.items[i]->groups[0]);
    if (!is_any_full)
        return;
    harvest(&threads, &plan, journal_now(), false);
    publish(&stage, STAGE_STOPPING);
    poll(NULL, 0, LOSS_WAIT_MS);
}

static void release_all(bool is_forked_child)
{
    if (is_forked_child) {
        threads = (thread_list){0};
        streams_forget();
        journal_forget();
    }
    threads_drop(&threads, true);
    journal_close();
    harvest_free(is_forked_child);
    waker_close();
    proc_close();
}

/* Sleeps until the next round. In between, it wakes for each sample of a Python thread. */
static void await_round(uint32_t asked)
{
    uint64_t left_ns = (uint64_t)USAGE_INTERVAL_MS * MS -
                       MIN(round_ns - usage_ns, (uint64_t)USAGE_INTERVAL_MS * MS);
    uint64_t due_ns = clock_monotonic_ns() + left_ns;

    for (int wakes = 0; waker_wait((int)((left_ns + MS - 1) / MS)) && plan.python.layout; wakes++) {
        pthread_mutex_lock(&round_mutex);
        bool is_due = threads_catch_glimpses(&threads, &plan);
        pthread_mutex_unlock(&round_mutex);
        left_ns = due_ns - MIN(clock_monotonic_ns(), due_ns);
        if (is_due || !left_ns || wakes == WAKES_PER_ROUND || get(&rounds_asked) != asked)
            break;
    }
}

static void *keep_sampling(void *unused)
{
    prctl(PR_SET_NAME, SAMPLER_THREAD_NAME);
    publish(&own_id, (uint32_t)gettid());
    while (!await_change(&stage, STAGE_STARTING))
        continue;
    for (int fruitless = 0;;) {
        uint32_t asked = get(&rounds_asked);
        bool is_last = get(&stage) == STAGE_STOPPING;

        pthread_mutex_lock(&round_mutex);
        if (is_last)
            ask_for_losses();
        fruitless = do_round(&is_last) ? 0 : MIN(fruitless + 1, FRUITLESS_ROUND_LIMIT);
        if (is_last)
            release_all(false);
        pthread_mutex_unlock(&round_mutex);
        if (asked != rounds_answered || is_last)
            publish(&rounds_answered, is_last ? get(&rounds_asked) : asked);
        if (is_last)
            break;
        /* A file that is always ready must not make us spin. */
        if (fruitless == FRUITLESS_ROUND_LIMIT)
            poll(NULL, 0, 2);
        await_round(asked);
    }
    publish(&stage, STAGE_IDLE);
    return unused;
}

static void flush(bool is_last)
{
    if (get(&stage) == STAGE_STARTING)
        await_change(&stage, STAGE_STARTING);
    if (is_last ? !move_on(STAGE_RUNNING, STAGE_STOPPING) : get(&stage) != STAGE_RUNNING)
        return;
    uint32_t round = __atomic_add_fetch(&rounds_asked, 1, __ATOMIC_SEQ_CST), answered;
    waker_call();
    if (is_last)
        await_change(&stage, STAGE_STOPPING);
    while (get(&stage) == STAGE_RUNNING &&
           (int32_t)((answered = get(&rounds_answered)) - round) < 0 &&
           await_change(&rounds_answered, answered))
        continue;
}

/* For a rank that exits without MPI_Finalize, whose session never ends. */
__attribute__((destructor)) static void flush_at_exit(void)
{
    int saved_errno = errno;

    flush(false);
    errno = saved_errno;
}

static void before_fork(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_MS / 1000;
    if (pthread_mutex_timedlock(&round_mutex, &deadline) == 0)
        __atomic_store_n(&forker, (uint32_t)gettid(), __ATOMIC_SEQ_CST);
}

static void after_fork_in_parent(void)
{
    if (get(&forker) != (uint32_t)gettid())
        return;
    __atomic_store_n(&forker, 0, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&round_mutex);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;

    round_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    forker = 0;
    release_all(true);
    stage = STAGE_IDLE;
    errno = saved_errno;
}

/* The thread blocks all signals, so that none meant for the program is delivered to it. */
static int start_thread(void)
{
    pthread_t thread;

    own_id = 0;
    int error = own_thread_start(&thread, keep_sampling, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}

/* The caller opens the events, so that they see all that it does next, and so that our thread opens
 * nothing just when a program that has started sees to its descriptors. */
static void start(const struct sample_request *request)
{
    static struct event_source source = {.flush = flush};
    static bool is_registered;
    struct proc_status process;

    if (!move_on(STAGE_IDLE, STAGE_STARTING))
        return;
    if (!is_registered) {
        sources_add(&source);
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        is_registered = true;
    }
    plan_make(&plan, request);
    bool has_proc = proc_read_process(&process);
    if (!has_proc || start_thread() != 0) {
        plan_lacks(&plan, "anything of samples or scheduling",
                   has_proc ? "no thread could be started: see ulimit -u" : "/proc is not there");
        proc_close();
        publish(&stage, STAGE_IDLE);
        return;
    }
    usage_ns = 0;
    waker_open();
    plan.has_events &= await_change(&own_id, 0);
    journal_open((pid_t)get(&own_id), plan.has_events);
    if (plan.has_events)
        threads_look_around(&threads, &plan, (pid_t)own_id);
    publish(&stage, STAGE_RUNNING);
}

const struct sample_module sample_module = {.start = start};
