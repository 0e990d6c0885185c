#include "trace/team/helper.h"

#include <stddef.h>

static void *serve(void *argument)
{
    struct helper *helper = argument;

    pthread_mutex_lock(&helper->mutex);
    while (!helper->is_dismissed) {
        if (!helper->task) {
            pthread_cond_wait(&helper->changed, &helper->mutex);
            continue;
        }
        pthread_mutex_unlock(&helper->mutex);
        helper->task(helper->context);
        pthread_mutex_lock(&helper->mutex);
        helper->task = NULL;
        pthread_cond_signal(&helper->changed);
    }
    pthread_mutex_unlock(&helper->mutex);
    return NULL;
}

void helper_start(struct helper *helper)
{
    *helper =
        (struct helper){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    helper->has_thread = pthread_create(&helper->thread, NULL, serve, helper) == 0;
}

static void lock_when_idle(struct helper *helper)
{
    pthread_mutex_lock(&helper->mutex);
    while (helper->task)
        pthread_cond_wait(&helper->changed, &helper->mutex);
}

static void wake_and_unlock(struct helper *helper)
{
    pthread_mutex_unlock(&helper->mutex);
    pthread_cond_signal(&helper->changed);
}

void helper_give(struct helper *helper, void (*task)(void *context), void *context)
{
    if (!helper->has_thread) {
        task(context);
        return;
    }
    lock_when_idle(helper);
    helper->task = task;
    helper->context = context;
    wake_and_unlock(helper);
}

void helper_wait(struct helper *helper)
{
    if (!helper->has_thread)
        return;
    lock_when_idle(helper);
    pthread_mutex_unlock(&helper->mutex);
}

void helper_stop(struct helper *helper)
{
    if (!helper->has_thread)
        return;
    lock_when_idle(helper);
    helper->is_dismissed = true;
    wake_and_unlock(helper);
    pthread_join(helper->thread, NULL);
    helper->has_thread = false;
}
