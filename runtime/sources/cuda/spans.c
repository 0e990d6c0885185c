/* The public functions, which put a span's two events on the program's stream. */
#include "sources/cuda/spans.h"

#include "base/hash.h"
#include "clock/clock.h"
#include "record/api/note.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "sources/cuda/context.h"
#include "sources/cuda/losses.h"

#include <unistd.h>

enum {
    DEPTH_LIMIT = 32 /* `run` preloads us, so these come out of every thread's stack */
};

static __thread struct {
    size_t depth;
    struct open_span {
        struct timing *timing;
        bool is_recorded;
    } spans[DEPTH_LIMIT];
} thread_spans;

/* Arrows of all processes share one space of ids, which JSON keeps exact below 2^53. */
static uint64_t next_arrow(void)
{
    static uint64_t latest;
    uint64_t none = 0;

    if (!__atomic_load_n(&latest, __ATOMIC_RELAXED))
        __atomic_compare_exchange_n(
            &latest, &none,
            hash_add(hash_add(clock_identity(), (uint64_t)getpid()), clock_ticks()) >> 12, false,
            __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
}

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* A thread that has made no CUDA call has no context, and the runtime will give it device 0's. */
static CUresult context_of(CUstream stream, CUcontext *handle)
{
    CUresult result = driver.stream_context(stream, handle);

    return result == CUDA_ERROR_INVALID_CONTEXT && is_default(stream) &&
                   (*handle = driver_primary_context(0))
               ? CUDA_SUCCESS
               : result;
}

/* An event would become part of the graph, or on the legacy stream invalidate it. */
static CUresult check_capture(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = driver.stream_is_capturing(stream, &status);

    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE
               ? LOST_TO_CAPTURE
               : result;
}

/* Also for a timing that has outlived its context, and whose events are gone. */
static void hand_in(struct timing *timing, struct stamp *stamp, CUresult result)
{
    struct context *context = timing->context;

    pthread_mutex_lock(&context->mutex);
    if (timing->context_id != context->id) {
        timing->begin.event = timing->end.event = NULL;
        result = LOST_TO_RESET;
    }
    if (result) {
        timings_finish_end(&context->timings, timing, result);
    } else {
        timings_enqueue(&context->timings, stamp);
        if (stamp == &timing->end)
            timings_tend(&context->timings);
    }
    pthread_mutex_unlock(&context->mutex);
}

static CUresult record(const struct timing *timing, struct stamp *stamp)
{
    stamp->recorded_ticks = clock_ticks();
    return driver.event_record(stamp->event, timing->stream);
}

static CUresult take_timing(CUcontext handle, CUstream stream, struct timing **timing)
{
    struct context *context;
    unsigned long long stream_id;
    CUresult result;

    if ((result = check_capture(stream)) || (result = driver.stream_id(stream, &stream_id)) ||
        (result = context_lock_current(handle, &context)))
        return result;
    timings_tend(&context->timings);
    if (!(result = timings_take(&context->timings, timing))) {
        (*timing)->context = context;
        (*timing)->context_id = context->id;
        (*timing)->stream = stream;
        (*timing)->stream_id = stream_id;
    }
    pthread_mutex_unlock(&context->mutex);
    return result;
}

static CUresult launch(uint32_t site, CUstream stream, struct timing **launched)
{
    struct timing *timing;
    struct visit visit;
    CUcontext handle;
    CUresult result;

    if ((result = contexts_ban()) || (result = driver_find()) ||
        (result = context_of(stream, &handle)) || (result = driver_enter(handle, &visit)))
        return result;
    if (!(result = take_timing(handle, stream, &timing))) {
        timing->site = site;
        timing->arrow_site = note_site("launch", GPU_SPAN_CATEGORY);
        timing->arrow = next_arrow();
        note_append(&(struct note){NOTE_LAUNCH, timing->arrow_site, .values = {timing->arrow}});
        hand_in(timing, &timing->begin, record(timing, &timing->begin));
        *launched = timing;
    }
    driver_leave(&visit);
    return result;
}

static void lose(CUresult cause)
{
    rankweave_arg reason = rankweave_string("no_gpu_time", loss_text(cause));

    rankweave_span_args(&reason, 1);
    losses_add(cause, 1);
}

static struct timing *begin_timing(rankweave_site *site, CUstream stream, bool has_room)
{
    int saved_errno = errno;
    uint32_t gpu_site =
        site && sites_is_shown(sites_id(site)) ? note_site(site->name, GPU_SPAN_CATEGORY) : 0;
    struct timing *timing = NULL;
    CUresult result = !gpu_site  ? CUDA_SUCCESS
                      : has_room ? launch(gpu_site, stream, &timing)
                                 : LOST_TO_LIMIT;

    if (result)
        lose(result);
    errno = saved_errno;
    return timing;
}

struct timing *cuda_timing_begin(rankweave_site *site, struct CUstream_st *stream)
{
    return begin_timing(site, stream, true);
}

/* A stream of the program's own outlasts the span, and so vouches for the context's handle. */
static bool has_its_context(const struct timing *timing)
{
    struct context *context = timing->context;

    pthread_mutex_lock(&context->mutex);
    bool has_it = timing->context_id == context->id &&
                  (!is_default(timing->stream) || context_can_be_asked(context)) &&
                  context_is_alive(context);
    pthread_mutex_unlock(&context->mutex);
    return has_it;
}

static void end_timing(struct timing *timing, CUresult result)
{
    int saved_errno = errno;
    struct visit visit;

    /* Another thread may have held the lock at the fork, and the span is the parent's. */
    if (!timing || contexts_ban() == LOST_TO_FORK)
        return;
    if (!result && !(result = contexts_ban()))
        result =
            has_its_context(timing) ? driver_enter(timing->context->handle, &visit) : LOST_TO_RESET;
    if (result) {
        hand_in(timing, &timing->end, result);
    } else {
        result = check_capture(timing->stream);
        hand_in(timing, &timing->end, result ? result : record(timing, &timing->end));
        driver_leave(&visit);
    }
    errno = saved_errno;
}

void cuda_timing_end(struct timing *timing)
{
    end_timing(timing, CUDA_SUCCESS);
}

void cuda_timing_abandon(struct timing *timing)
{
    end_timing(timing, LOST_UNFINISHED);
}

void rankweave_cuda_begin(rankweave_site *site, struct CUstream_st *stream)
{
    struct open_span span = {NULL, RANKWEAVE_PRIVATE_IS_ON};
    size_t depth = thread_spans.depth++;

    if (span.is_recorded) {
        site = site ? site : rankweave_site_for(NULL, NULL, NULL, NULL, 0);
        rankweave_begin(site);
        span.timing = begin_timing(site, stream, depth < DEPTH_LIMIT);
    }
    if (depth < DEPTH_LIMIT)
        thread_spans.spans[depth] = span;
}

void rankweave_cuda_end(void)
{
    if (!thread_spans.depth)
        return;
    struct open_span span = --thread_spans.depth < DEPTH_LIMIT
                                ? thread_spans.spans[thread_spans.depth]
                                : (struct open_span){NULL, true};

    cuda_timing_end(span.timing);
    if (span.is_recorded)
        rankweave_end();
}
