/* The functions of libgomp's that we take or call, by their shapes. */
#ifndef RANKWEAVE_SOURCES_OPENMP_GOMP_FUNCTIONS_H
#define RANKWEAVE_SOURCES_OPENMP_GOMP_FUNCTIONS_H

#define CHUNKED_LOOP_STARTS(X)                 \
    X(GOMP_parallel_loop_static)               \
    X(GOMP_parallel_loop_dynamic)              \
    X(GOMP_parallel_loop_guided)               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) \
    X(GOMP_parallel_loop_nonmonotonic_guided)

#define RUNTIME_LOOP_STARTS(X)                 \
    X(GOMP_parallel_loop_runtime)              \
    X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

/* X(function, what the time in it is) */
#define PLAIN_WAITS(X)                          \
    X(GOMP_barrier, CONSTRUCT_BARRIER)          \
    X(GOMP_loop_end, CONSTRUCT_BARRIER)         \
    X(GOMP_sections_end, CONSTRUCT_BARRIER)     \
    X(GOMP_taskwait, CONSTRUCT_TASK_WAIT)       \
    X(GOMP_taskgroup_end, CONSTRUCT_TASK_WAIT)  \
    X(GOMP_critical_start, CONSTRUCT_LOCK_WAIT) \
    X(GOMP_ordered_start, CONSTRUCT_LOCK_WAIT)

#define WAITS_WITH_POINTER(X)                        \
    X(GOMP_single_copy_end, CONSTRUCT_BARRIER)       \
    X(GOMP_taskwait_depend, CONSTRUCT_TASK_WAIT)     \
    X(GOMP_critical_name_start, CONSTRUCT_LOCK_WAIT) \
    X(omp_set_lock, CONSTRUCT_LOCK_WAIT)             \
    X(omp_set_lock_, CONSTRUCT_LOCK_WAIT)            \
    X(omp_set_nest_lock, CONSTRUCT_LOCK_WAIT)        \
    X(omp_set_nest_lock_, CONSTRUCT_LOCK_WAIT)

#define CANCELLABLE_BARRIERS(X) \
    X(GOMP_barrier_cancel) X(GOMP_loop_end_cancel) X(GOMP_sections_end_cancel)

#define GOMP_FUNCTIONS(X)                       \
    CHUNKED_LOOP_STARTS(X)                      \
    RUNTIME_LOOP_STARTS(X)                      \
    PLAIN_WAITS(X)                              \
    WAITS_WITH_POINTER(X)                       \
    CANCELLABLE_BARRIERS(X)                     \
    X(GOMP_parallel)                            \
    X(GOMP_parallel_reductions)                 \
    X(GOMP_parallel_sections)                   \
    X(GOMP_single_copy_start)                   \
    X(GOMP_workshare_task_reduction_unregister) \
    X(GOMP_task)                                \
    X(GOMP_taskloop)                            \
    X(GOMP_taskloop_ull)

#define AS_INDEX(function, ...) INDEX_##function,
enum gomp_function {
    GOMP_FUNCTIONS(AS_INDEX) GOMP_FUNCTION_COUNT
};
#undef AS_INDEX

#endif
