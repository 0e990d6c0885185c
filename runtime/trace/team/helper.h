/* A thread that takes one task at a time off another's hands. */
#ifndef RANKWEAVE_TRACE_TEAM_HELPER_H
#define RANKWEAVE_TRACE_TEAM_HELPER_H

#include <pthread.h>
#include <stdbool.h>

/* A zeroed one has no thread, and does each task at once. Only one thread may use it. */
struct helper {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    void (*task)(void *context); /* NULL while it is idle */
    void *context;
    bool has_thread, is_dismissed;
};

/* Gives it a thread, if one can be had. It must not move from then on. */
void helper_start(struct helper *helper);
/* Waits until it is idle, and has it start on this. */
void helper_give(struct helper *helper, void (*task)(void *context), void *context);
void helper_wait(struct helper *helper);
/* Waits, and ends the thread. */
void helper_stop(struct helper *helper);

#endif
