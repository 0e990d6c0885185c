#include "base/own_thread.h"

#include <signal.h>

enum {
    STACK_SIZE = 8 << 20 /* the program's thread-local variables come out of it */
};

int own_thread_start(pthread_t *thread, void *(*work)(void *context), void *context)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    size_t default_size = 0;
    int error = pthread_attr_init(&attributes);

    if (error)
        return error;
    pthread_attr_getstacksize(&attributes, &default_size);
    if (default_size < STACK_SIZE)
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(thread, &attributes, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}
