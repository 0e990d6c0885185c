#include "trace/symbols/roomy_stack.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NEEDED_SIZE = 1 << 20,
    GIVEN_SIZE = 8 << 20
};

/* A coroutine's stack lies outside its thread's, and so counts as small. */
static bool has_room(void)
{
    static __thread void *bottom;
    static __thread size_t size;
    pthread_attr_t attributes;

    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
    return room >= NEEDED_SIZE && room < size;
}

void call_on_roomy_stack(void *(*work)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, signal_mask;

    if (has_room()) {
        work(context);
        return;
    }
    if (pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, GIVEN_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &signal_mask);
    bool is_started = pthread_create(&thread, &attributes, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &signal_mask, NULL);
    if (is_started)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
