#include "record/loader.h"

#include "base/compiler.h"
#include "base/own_stack.h"
#include "base/own_thread.h"

#include <errno.h>
#include <link.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    FORK_PATIENCE_US = 200000,
    PROBE_PATIENCE_US = 1000000
};

enum loader_state {
    LOADER_USABLE,
    LOADER_UNTRIED, /* in a child whose parent may have had other threads */
    LOADER_PROBED,  /* a thread of ours is trying the lock */
    LOADER_STUCK,   /* so far, that thread has not got it */
    LOADER_TORN     /* a library was half loaded or unloaded at the fork */
};

/* NOLINTBEGIN(bugprone-reserved-identifier): of glibc from 2.32 on, and of ThreadSanitizer */
extern char __libc_single_threaded __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

static enum loader_state state;
static int threads_in_loader, forks_under_way;
static int probes_owed; /* 1 from the fork until a probe has got the lock */
/* Also 1 while the thread forks, as it must not wait for itself. */
static FAST_THREAD_LOCAL unsigned depth_in_loader;
/* Starting a thread allocates, and the program's malloc may ask for a stack. */
static FAST_THREAD_LOCAL bool is_probing;

/* Unlike nanosleep(), this is no cancellation point. */
static bool await_zero(const int *count, long patience_us)
{
    int saved_errno = errno;

    for (long slept_us = 0, nap_us = 50;
         slept_us < patience_us && __atomic_load_n(count, __ATOMIC_SEQ_CST);
         slept_us += nap_us, nap_us = MIN(2 * nap_us, 1000))
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000 * nap_us}, NULL);
    errno = saved_errno;
    return !__atomic_load_n(count, __ATOMIC_SEQ_CST);
}

static bool change_state(enum loader_state from, enum loader_state to)
{
    return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static int stop_at_once(struct dl_phdr_info *image, size_t size, void *context)
{
    (void)image, (void)size, (void)context;
    return 1;
}

/* The loader has no way to try its lock, so a thread that can be spared waits for it. */
static void *take_loader_lock(void *unused)
{
    dl_iterate_phdr(stop_at_once, NULL);
    __atomic_store_n(&state, LOADER_USABLE, __ATOMIC_SEQ_CST);
    __atomic_store_n(&probes_owed, 0, __ATOMIC_SEQ_CST);
    return unused;
}

static void probe(void *unused)
{
    int saved_errno = errno;
    pthread_t thread;

    (void)unused;
    is_probing = true;
    if (change_state(LOADER_UNTRIED, LOADER_PROBED)) {
        if (own_thread_start(&thread, take_loader_lock, NULL) == 0)
            pthread_detach(thread);
        else
            change_state(LOADER_PROBED, LOADER_STUCK);
    }
    if (__atomic_load_n(&state, __ATOMIC_SEQ_CST) == LOADER_PROBED &&
        !await_zero(&probes_owed, PROBE_PATIENCE_US))
        change_state(LOADER_PROBED, LOADER_STUCK);
    is_probing = false;
    errno = saved_errno;
}

static bool is_usable(void)
{
    enum loader_state now = __atomic_load_n(&state, __ATOMIC_SEQ_CST);

    if (LIKELY(now == LOADER_USABLE))
        return true;
    if ((now == LOADER_UNTRIED || now == LOADER_PROBED) && !is_probing)
        call_on_own_stack(probe, NULL);
    return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == LOADER_USABLE;
}

bool loader_enter(void)
{
    if (!is_usable())
        return false;
    while (!depth_in_loader) {
        __atomic_add_fetch(&threads_in_loader, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST))
            break;
        __atomic_sub_fetch(&threads_in_loader, 1, __ATOMIC_SEQ_CST);
        if (!await_zero(&forks_under_way, FORK_PATIENCE_US))
            return false;
    }
    depth_in_loader++;
    return true;
}

void loader_leave(void)
{
    if (!--depth_in_loader)
        __atomic_sub_fetch(&threads_in_loader, 1, __ATOMIC_SEQ_CST);
}

const char *loader_problem(void)
{
    return is_usable() ? NULL : "a fork while another thread was in the dynamic loader";
}

static void before_fork(void)
{
    depth_in_loader++;
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    await_zero(&threads_in_loader, FORK_PATIENCE_US);
}

static void after_fork_in_parent(void)
{
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    depth_in_loader--;
}

static void after_fork_in_child(void)
{
    bool was_alone = &__libc_single_threaded && __libc_single_threaded;

    threads_in_loader = --depth_in_loader != 0;
    forks_under_way = 0;
    probes_owed = 1;
    if (state == LOADER_TORN || _r_debug.r_state != RT_CONSISTENT)
        state = LOADER_TORN;
    else if (!was_alone && !__tsan_init) /* that would end a child which starts a thread */
        state = LOADER_UNTRIED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
