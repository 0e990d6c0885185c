/* A thread that we start, or that MPI_Init does, never works for the program. */
#include "record/call_state.h"
#include "sources/io/interposing.h"

#include <pthread.h>
#include <stdlib.h>

struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

static void *start_own_thread(void *context)
{
    struct thread_start start = *(struct thread_start *)context;

    own_work_begin();
    free(context);
    return start.routine(start.argument);
}

WRAPPER(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *),
         void *argument))
{
    struct thread_start *start = call_state.own_work_depth ? malloc(sizeof *start) : NULL;

    if (!start)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    *start = (struct thread_start){routine, argument};
    int error = NEXT(pthread_create)(thread, attributes, start_own_thread, start);

    if (error)
        free(start);
    return error;
}
