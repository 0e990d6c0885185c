#include "sources/cuda/context.h"

#include "clock/clock.h"
#include "record/session/session.h"
#include "record/session/sources.h"
#include "sources/cuda/losses.h"
#include "sources/cuda/properties.h"

#include <stdlib.h>
#include <time.h>

enum {
    SETTLING_LIMIT_NS = 2000000000,
    FIRST_PAUSE_NS = 20000,
    LONGEST_PAUSE_NS = 5000000
};

/* The list is only added to. */
static struct context *newest;
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static CUresult ban;

CUresult contexts_ban(void)
{
    return __atomic_load_n(&ban, __ATOMIC_RELAXED);
}

static struct context *newest_context(void)
{
    return __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
}

bool context_is_alive(struct context *context)
{
    unsigned long long id;
    unsigned flags;
    int is_active = !context->is_primary;

    if (!context->id)
        return false;
    CUresult result = is_active ? CUDA_SUCCESS
                                : driver.primary_state(context->timings.device, &flags, &is_active);
    if (!result && is_active && !driver.context_id(context->handle, &id) && id + 1 == context->id)
        return true;
    if (result == LOST_TO_EXIT)
        timings_write_off(&context->timings, result);
    timings_forget_events(&context->timings);
    context->id = 0;
    return false;
}

/* Its streams outlast a green context, and then give an error. They do not outlast a reset. */
static bool is_living_green_context(const struct context *context)
{
    CUstream own_stream = context->timings.anchors.stream;
    CUcontext owner = NULL;

    return context->primary_id && own_stream &&
           driver_primary_id(context->timings.device) == context->primary_id &&
           !driver.stream_context(own_stream, &owner) && owner == context->handle;
}

bool context_can_be_asked(const struct context *context)
{
    CUcontext current = NULL;

    return context->is_primary ||
           (!driver.context_current(&current) && current == context->handle) ||
           is_living_green_context(context);
}

static bool catch_up(struct context *context, uint64_t ticks)
{
    struct visit visit;
    bool is_done = true;

    if (pthread_mutex_trylock(&context->mutex) != 0)
        return false;
    if (context->timings.owed && context_can_be_asked(context) && context_is_alive(context) &&
        !driver_enter(context->handle, &visit)) {
        is_done = timings_catch_up(&context->timings, ticks);
        driver_leave(&visit);
    }
    pthread_mutex_unlock(&context->mutex);
    return is_done;
}

static void wait_for_streams(void)
{
    uint64_t ticks = clock_ticks(), deadline_ns = clock_monotonic_ns() + SETTLING_LIMIT_NS;

    for (long pause_ns = FIRST_PAUSE_NS;; pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
        bool are_done = true;

        for (struct context *context = newest_context(); context; context = context->older)
            are_done &= catch_up(context, ticks);
        if (are_done || clock_monotonic_ns() >= deadline_ns)
            return;
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    }
}

/* The holder may be stuck in CUDA, or be the thread that a signal handler has interrupted. */
static bool lock_soon(struct context *context)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&context->mutex, &deadline) == 0;
}

static void flush(bool is_last)
{
    if (contexts_ban() == LOST_TO_FORK)
        return;
    if (!contexts_ban())
        wait_for_streams();
    for (struct context *context = newest_context(); is_last && context; context = context->older) {
        if (!lock_soon(context))
            continue;
        bool lives = context->is_primary || (!contexts_ban() && context_can_be_asked(context));
        timings_write_off(&context->timings, lives ? LOST_UNFINISHED : LOST_TO_RESET);
        pthread_mutex_unlock(&context->mutex);
    }
}

/* The trace is written later than this, when the runtime's own exit handler has shut CUDA down. */
static void flush_before_cuda_ends(void)
{
    int saved_errno = errno;

    if (contexts_ban())
        return;
    if (RANKWEAVE_PRIVATE_IS_ON)
        wait_for_streams();
    __atomic_store_n(&ban, LOST_TO_EXIT, __ATOMIC_RELAXED);
    errno = saved_errno;
}

static void ban_in_child(void)
{
    __atomic_store_n(&ban, LOST_TO_FORK, __ATOMIC_RELAXED);
}

static struct context *find(CUcontext handle)
{
    struct context *context = newest_context();

    while (context && context->handle != handle)
        context = context->older;
    return context;
}

static struct context *add(CUcontext handle)
{
    static struct event_source source = {.flush = flush};

    pthread_mutex_lock(&list_mutex);
    struct context *context = find(handle);
    if (!context && (context = calloc(1, sizeof *context))) {
        if (!newest) {
            pthread_atfork(NULL, NULL, ban_in_child);
            sources_add(&source);
        }
        /* Handlers run newest first, and the runtime has set its own by now. */
        atexit(flush_before_cuda_ends);
        context->older = newest;
        context->handle = handle;
        pthread_mutex_init(&context->mutex, NULL);
        __atomic_store_n(&newest, context, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&list_mutex);
    return context;
}

static bool current_context_is_green(void)
{
    void *green = NULL;

    return driver.stream_green_context && !driver.stream_green_context(NULL, &green) && green;
}

CUresult context_lock_current(CUcontext handle, struct context **locked)
{
    unsigned long long id;
    CUresult result = driver.context_id(handle, &id);

    if (result)
        return result;
    struct context *context = find(handle);
    if (!context && !(context = add(handle)))
        return LOST_TO_LIMIT;
    pthread_mutex_lock(&context->mutex);
    if (context->id != id + 1) {
        timings_forget_events(&context->timings);
        driver.context_device(&context->timings.device);
        context->id = id + 1;
        context->is_primary = driver_primary_context(context->timings.device) == handle;
        context->primary_id =
            current_context_is_green() ? driver_primary_id(context->timings.device) : 0;
        properties_record(context->timings.device);
    }
    *locked = context;
    return CUDA_SUCCESS;
}
