/* Sees libgomp's tasks run, so that a thread that runs one in a barrier counts as working.
 *
 * libgomp copies a task's data and writes into it, in ways that differ between its versions. So
 * the data is left alone, and each body gets a function of its own that stands in for it. */
#include "base/notice.h"
#include "sources/openmp/gomp.h"

enum {
    STAND_IN_COUNT = 01000,
    TASKLOOP_HAS_NO_GROUP = 1 << 11
};

static body_function *bodies[STAND_IN_COUNT];

static __attribute__((noinline)) void run_task(void *data, size_t index)
{
    body_function *body = __atomic_load_n(&bodies[index], __ATOMIC_RELAXED);

    /* A task that its maker runs at once is a part of that one's work. */
    if (gomp_thread.activity != ACTIVITY_WAITING) {
        body(data);
        return;
    }
    span_begin(place_of(CONSTRUCT_TASK, &(struct origin){.body = (const void *)body}).site);
    gomp_thread.activity = ACTIVITY_WORKING;
    body(data);
    gomp_thread.activity = ACTIVITY_WAITING;
    rankweave_end();
}

/* These count in octal. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define FOUR_EIGHTS(X, n, a, b, c, d) EIGHT(X, n##a) EIGHT(X, n##b) EIGHT(X, n##c) EIGHT(X, n##d)
#define SIXTY_FOUR(X, n) FOUR_EIGHTS(X, n, 0, 1, 2, 3) FOUR_EIGHTS(X, n, 4, 5, 6, 7)
#define HALF(X, a, b, c, d) SIXTY_FOUR(X, a) SIXTY_FOUR(X, b) SIXTY_FOUR(X, c) SIXTY_FOUR(X, d)
#define EACH_STAND_IN(X) HALF(X, 00, 01, 02, 03) HALF(X, 04, 05, 06, 07)

#define DEFINE_STAND_IN(index)               \
    static void stand_in_##index(void *data) \
    {                                        \
        run_task(data, index);               \
    }
#define LIST_STAND_IN(index) stand_in_##index,

EACH_STAND_IN(DEFINE_STAND_IN)
static body_function *const stand_ins[STAND_IN_COUNT] = {EACH_STAND_IN(LIST_STAND_IN)};

static body_function *stand_in_for(body_function *body)
{
    static bool was_told;

    for (size_t tried = 0; tried < STAND_IN_COUNT; tried++) {
        size_t index = ((uintptr_t)body / 16 + tried) % STAND_IN_COUNT;
        body_function *taken = __atomic_load_n(&bodies[index], __ATOMIC_RELAXED);

        if (!taken && __atomic_compare_exchange_n(&bodies[index], &taken, body, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            taken = body;
        if (taken == body)
            return stand_ins[index];
    }
    if (!__atomic_exchange_n(&was_told, true, __ATOMIC_RELAXED))
        notice("the program has over %d task constructs; the time of the others may count as "
               "waiting",
               STAND_IN_COUNT);
    return body;
}

/* Only code that GCC has made calls these, and that is linked to a runtime. */
#define ENTER_TASK(name)                                                                          \
    struct gomp_call call;                                                                        \
    call.origin = origin_of_body(body, data, __builtin_return_address(0));                        \
    __typeof__(name) *next = (__typeof__(name) *)gomp_enter(&call, CONSTRUCT_TASK, INDEX_##name); \
    bool is_recorded = gomp_thread.activity == ACTIVITY_WORKING

/* Older versions of GCC pass fewer arguments, and their flags say to ignore the rest. */
WRAPPER(void, GOMP_task, body_function *body, void *data, void *copy, long size, long alignment,
        bool may_defer, unsigned flags, void **dependencies, int priority, void *event)
{
    ENTER_TASK(GOMP_task);
    next(is_recorded ? stand_in_for(body) : body, data, copy, size, alignment, may_defer, flags,
         dependencies, priority, event);
    gomp_leave(&call);
}

/* It waits for its tasks by a call within libgomp, which we do not see. */
#define TASKLOOP(name, type)                                                                     \
    WRAPPER(void, name, body_function *body, void *data, void *copy, long size, long alignment,  \
            unsigned flags, unsigned long count, int priority, type start, type end, type step)  \
    {                                                                                            \
        ENTER_TASK(name);                                                                        \
        bool waits = is_recorded && !(flags & TASKLOOP_HAS_NO_GROUP);                            \
        if (waits) {                                                                             \
            span_begin(place_of(CONSTRUCT_TASK_WAIT, &call.origin).site);                        \
            gomp_thread.activity = ACTIVITY_WAITING;                                             \
        }                                                                                        \
        next(is_recorded ? stand_in_for(body) : body, data, copy, size, alignment, flags, count, \
             priority, start, end, step);                                                        \
        if (waits)                                                                               \
            rankweave_end();                                                                     \
        gomp_leave(&call);                                                                       \
    }
TASKLOOP(GOMP_taskloop, long)
TASKLOOP(GOMP_taskloop_ull, unsigned long long)
