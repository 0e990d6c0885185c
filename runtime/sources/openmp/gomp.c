/* libgomp has no interface for tools, so we take the calls that GCC makes of it for regions and for
 * waits. They are those of GCC 4.9 and later. */
#include "sources/openmp/gomp.h"

#include "clock/clock.h"

FAST_THREAD_LOCAL struct gomp_thread gomp_thread;

/* What the threads get in place of the program's data. */
struct region {
    void *reductions; /* libgomp reads them from the first word of the data */
    body_function *body;
    void *data;
    const struct runtime *runtime;
    uint32_t share_site, team;
} __attribute__((aligned(64))); /* All threads read it, so it shares its cache line with nothing. */

static void run_share(void *context)
{
    const struct region *region = context;

    if (region->runtime->reports_itself) {
        gomp_thread = (struct gomp_thread){.runtime = region->runtime};
        region->body(region->data);
        return;
    }
    gomp_thread = (struct gomp_thread){.runtime = region->runtime, .activity = ACTIVITY_WORKING};
    share_begin(region->share_site, region->team);
    region->body(region->data);
    rankweave_end();
    gomp_thread.activity = ACTIVITY_WAITING;
}

/* A program that finds us by a weak reference may have no runtime. */
static unsigned run_alone(body_function *body, void *data)
{
    body(data);
    return 1;
}

static void *enter_region(struct gomp_call *call, struct region *region,
                          enum gomp_function function)
{
    void *next = gomp_enter(call, CONSTRUCT_REGION, function);

    region->runtime = call->place.runtime;
    region->share_site = call->place.share_site;
    if (!region->runtime->reports_itself)
        region->team = region_begin(call->place.site);
    return next ?: (void *)run_alone;
}

static void leave_region(const struct gomp_call *call)
{
    if (!call->place.runtime->reports_itself)
        region_end();
    gomp_leave(call);
}

#define ENTER_REGION(name)                                                 \
    struct gomp_call call;                                                 \
    struct region region = {.body = body, .data = data};                   \
    call.origin = origin_of_body(body, data, __builtin_return_address(0)); \
    __typeof__(name) *next = (__typeof__(name) *)enter_region(&call, &region, INDEX_##name)

WRAPPER(void, GOMP_parallel, body_function *body, void *data, unsigned threads, unsigned flags)
{
    ENTER_REGION(GOMP_parallel);
    next(run_share, &region, threads, flags);
    leave_region(&call);
}

WRAPPER(unsigned, GOMP_parallel_reductions, body_function *body, void *data, unsigned threads,
        unsigned flags)
{
    ENTER_REGION(GOMP_parallel_reductions);
    region.reductions = *(void **)data;
    threads = next(run_share, &region, threads, flags);
    leave_region(&call);
    return threads;
}

WRAPPER(void, GOMP_parallel_sections, body_function *body, void *data, unsigned threads,
        unsigned count, unsigned flags)
{
    ENTER_REGION(GOMP_parallel_sections);
    next(run_share, &region, threads, count, flags);
    leave_region(&call);
}

#define CHUNKED_LOOP_START(name)                                                                 \
    WRAPPER(void, name, body_function *body, void *data, unsigned threads, long start, long end, \
            long step, long chunk, unsigned flags)                                               \
    {                                                                                            \
        ENTER_REGION(name);                                                                      \
        next(run_share, &region, threads, start, end, step, chunk, flags);                       \
        leave_region(&call);                                                                     \
    }
CHUNKED_LOOP_STARTS(CHUNKED_LOOP_START)

#define RUNTIME_LOOP_START(name)                                                                 \
    WRAPPER(void, name, body_function *body, void *data, unsigned threads, long start, long end, \
            long step, unsigned flags)                                                           \
    {                                                                                            \
        ENTER_REGION(name);                                                                      \
        next(run_share, &region, threads, start, end, step, flags);                              \
        leave_region(&call);                                                                     \
    }
RUNTIME_LOOP_STARTS(RUNTIME_LOOP_START)

static uintptr_t wait_for_nobody(void)
{
    return 0;
}

static void *enter_wait(struct gomp_call *call, enum construct construct,
                        enum gomp_function function)
{
    void *next = gomp_enter(call, construct, function) ?: (void *)wait_for_nobody;

    if (gomp_thread.activity != ACTIVITY_WORKING)
        return next;
    if (construct == CONSTRUCT_LOCK_WAIT)
        call->begin_ticks = clock_ticks();
    else
        span_begin(call->place.site);
    gomp_thread.activity = ACTIVITY_WAITING;
    return next;
}

static void leave_wait(const struct gomp_call *call, enum construct construct)
{
    gomp_leave(call);
    if (gomp_thread.activity != ACTIVITY_WORKING)
        return;
    if (construct != CONSTRUCT_LOCK_WAIT)
        rankweave_end();
    else if (lock_wait_was_long(call->begin_ticks))
        lock_wait_record(call->place.site, call->begin_ticks);
}

#define ENTER_WAIT(name, construct)                                               \
    struct gomp_call call;                                                        \
    call.origin = (struct origin){.return_address = __builtin_return_address(0)}; \
    __typeof__(name) *next = (__typeof__(name) *)enter_wait(&call, construct, INDEX_##name)

#define PLAIN_WAIT(name, construct)   \
    WRAPPER(void, name, void)         \
    {                                 \
        ENTER_WAIT(name, construct);  \
        next();                       \
        leave_wait(&call, construct); \
    }
PLAIN_WAITS(PLAIN_WAIT)

#define WAIT_WITH_POINTER(name, construct) \
    WRAPPER(void, name, void *pointer)     \
    {                                      \
        ENTER_WAIT(name, construct);       \
        next(pointer);                     \
        leave_wait(&call, construct);      \
    }
WAITS_WITH_POINTER(WAIT_WITH_POINTER)

#define BARRIER_WITH_RESULT(type, name)       \
    WRAPPER(type, name, void)                 \
    {                                         \
        ENTER_WAIT(name, CONSTRUCT_BARRIER);  \
        type result = next();                 \
        leave_wait(&call, CONSTRUCT_BARRIER); \
        return result;                        \
    }
#define CANCELLABLE_BARRIER(name) BARRIER_WITH_RESULT(bool, name)
CANCELLABLE_BARRIERS(CANCELLABLE_BARRIER)
BARRIER_WITH_RESULT(void *, GOMP_single_copy_start)

WRAPPER(void, GOMP_workshare_task_reduction_unregister, bool is_cancelled)
{
    ENTER_WAIT(GOMP_workshare_task_reduction_unregister, CONSTRUCT_BARRIER);
    next(is_cancelled);
    leave_wait(&call, CONSTRUCT_BARRIER);
}
