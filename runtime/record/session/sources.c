#include "record/session/sources.h"

#include "record/state.h"

static struct event_source *newest;

void sources_add(struct event_source *source)
{
    source->older = __atomic_load_n(&newest, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&newest, &source->older, source, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

void sources_flush(bool is_last)
{
    int saved_errno = errno;

    if (!session_is_recording())
        return;
    for (struct event_source *source = __atomic_load_n(&newest, __ATOMIC_ACQUIRE); source;
         source = source->older)
        source->flush(is_last);
    errno = saved_errno;
}
