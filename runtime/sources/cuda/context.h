/* The program's CUDA contexts on which it has opened spans, and what happens to them at a flush, a
 * reset, a fork and the exit.
 *
 * We have no thread of our own, since it could be using a context while the program destroys it.
 * Events are collected in the program's calls, on a context that it has just handed us. */
#ifndef RANKWEAVE_SOURCES_CUDA_CONTEXT_H
#define RANKWEAVE_SOURCES_CUDA_CONTEXT_H

#include "sources/cuda/timings.h"

#include <pthread.h>

struct context {
    struct context *older;
    CUcontext handle;
    /* It guards the rest, and is never held while the program's streams are used, which may block.
     */
    pthread_mutex_t mutex;
    /* Handles are used again, but ids are not. This is 1 more than its id, or 0 once it is gone. */
    unsigned long long id;
    bool is_primary;
    /* Of a green context: the same for the primary one that it is a part of. Otherwise 0. */
    unsigned long long primary_id;
    struct timings timings;
};

/* Why CUDA must not be called any more, or CUDA_SUCCESS. */
CUresult contexts_ban(void);

/* The handle must be current. On success, the context is locked. */
CUresult context_lock_current(CUcontext handle, struct context **locked);

/* Only the handle of a primary context outlasts it. Another is safe only while it is current, or
 * if it is a green one whose streams still answer. */
bool context_can_be_asked(const struct context *context);

/* Call with the lock held. If it is not, its spans have been counted as lost. */
bool context_is_alive(struct context *context);

#endif
