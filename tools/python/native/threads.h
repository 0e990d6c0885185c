/* Gives each thread its Python name, at its first event. */
#ifndef RANKWEAVE_PYTHON_THREADS_H
#define RANKWEAVE_PYTHON_THREADS_H

#include "binding.h"

extern HIDDEN uint64_t last_recording_thread;

void thread_introduce(const PyThreadState *thread);
/* Its Python name will not replace this one. */
void thread_set_name(const char *name);

ALWAYS_INLINE PyThreadState *recording_thread(void)
{
    PyThreadState *thread = PyThreadState_Get();

    if (UNLIKELY(thread->id != last_recording_thread))
        thread_introduce(thread);
    return thread;
}

#endif
