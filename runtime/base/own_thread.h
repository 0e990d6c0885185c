/* Threads of ours inside the program. */
#ifndef RANKWEAVE_BASE_OWN_THREAD_H
#define RANKWEAVE_BASE_OWN_THREAD_H

#include "base/compiler.h"

#include <pthread.h>

/* As pthread_create(). The thread blocks all signals, so that it takes none that is meant for the
 * program, and its stack does not follow the program's default, which may be small. */
MUST_CHECK int own_thread_start(pthread_t *thread, void *(*work)(void *context), void *context);

#endif
