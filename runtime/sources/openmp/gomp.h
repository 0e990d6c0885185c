/* What the wrappers of libgomp's functions share. */
#ifndef RANKWEAVE_SOURCES_OPENMP_GOMP_H
#define RANKWEAVE_SOURCES_OPENMP_GOMP_H

#include "sources/openmp/spans.h"

typedef void body_function(void *data);

enum activity {
    ACTIVITY_UNRECORDED, /* outside regions, or in one that OMPT reports */
    ACTIVITY_WORKING,
    ACTIVITY_WAITING /* also after its share, in the barrier that ends the region */
};

struct gomp_thread {
    const struct runtime *runtime; /* of the region that it is in, or has last worked for */
    enum activity activity;
    /* For OMPT, which takes us for the caller. */
    const struct origin *passing_on;
};

extern FAST_THREAD_LOCAL struct gomp_thread gomp_thread HIDDEN;

/* Data lies in the caller's frame. Without any, the call may be a jump from a function's end. */
ALWAYS_INLINE struct origin origin_of_body(body_function *body, const void *data,
                                           const void *return_address)
{
    return (struct origin){.return_address = data ? return_address : NULL,
                           .body = (const void *)body};
}

/* A call on its way through us. */
struct gomp_call {
    struct origin origin;
    struct place place;
    struct gomp_thread before;
    uint64_t begin_ticks;
};

/* Finds the place, which then has a runtime. Returns that runtime's function, or NULL. */
ALWAYS_INLINE void *gomp_enter(struct gomp_call *call, enum construct construct,
                               enum gomp_function function)
{
    call->before = gomp_thread;
    call->place = place_of(construct, &call->origin);
    if (!call->place.runtime)
        call->place.runtime = gomp_thread.runtime ?: place_choose_runtime(construct, &call->origin);
    gomp_thread.passing_on = &call->origin;
    return call->place.runtime->functions[function];
}

ALWAYS_INLINE void gomp_leave(const struct gomp_call *call)
{
    gomp_thread = call->before;
}

/* Defines an exported function. */
#define WRAPPER(result, name, ...)     \
    EXPORTED result name(__VA_ARGS__); \
    result name(__VA_ARGS__)

#endif
