#include "mpi/calls/visibility.h"

#include "base/call_filter.h"
#include "base/notice.h"
#include "record/facts.h"
#include "record/session/session.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static const uint8_t classes[FUNCTION_COUNT] = {
#define FUNCTION(name, class) class,
#include "function_list.inc"
#undef FUNCTION
};

uint8_t visibilities[FUNCTION_COUNT];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_paused;

/* A signal handler may call MPI_Abort, which would take the lock again. */
static void lock(sigset_t *signal_mask)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, signal_mask);
    pthread_mutex_lock(&mutex);
}

static void unlock(const sigset_t *signal_mask)
{
    pthread_mutex_unlock(&mutex);
    pthread_sigmask(SIG_SETMASK, signal_mask, NULL);
}

static bool is_listed(const char *list, enum function function)
{
    return call_filter_matches(list, function_names[function], classes[function]);
}

static bool is_shown(enum function function)
{
    const struct settings *settings = &session_identity()->settings;

    /* A pause should be seen for what it is. */
    if (is_paused && function != FUNCTION_MPI_Pcontrol)
        return false;
    return (!*settings->include || is_listed(settings->include, function)) &&
           !is_listed(settings->exclude, function);
}

bool visibility_decide(enum function function)
{
    int saved_errno = errno;
    sigset_t signal_mask;

    lock(&signal_mask);
    bool shown = is_shown(function);
    __atomic_store_n(&visibilities[function], shown ? VISIBILITY_SHOWN : VISIBILITY_HIDDEN,
                     __ATOMIC_RELAXED);
    unlock(&signal_mask);
    errno = saved_errno;
    return shown;
}

void visibility_set_paused(bool paused)
{
    static bool has_paused;
    sigset_t signal_mask;

    if (paused && !__atomic_exchange_n(&has_paused, true, __ATOMIC_RELAXED))
        facts_add((rankweave_arg[]){rankweave_bool("hides_calls", true)}, 1);
    lock(&signal_mask);
    __atomic_store_n(&is_paused, paused, __ATOMIC_RELAXED);
    for (int function = 0; function < FUNCTION_COUNT; function++)
        __atomic_store_n(&visibilities[function], VISIBILITY_UNDECIDED, __ATOMIC_RELAXED);
    unlock(&signal_mask);
}

bool visibility_is_paused(void)
{
    return __atomic_load_n(&is_paused, __ATOMIC_RELAXED);
}

static void check_list(const char *option, const char *list)
{
    char item[FILTER_ITEM_SIZE];

    while (call_filter_next_item(&list, item)) {
        enum function function = 0;
        while (function < FUNCTION_COUNT && !is_listed(item, function))
            function++;
        if (function == FUNCTION_COUNT)
            notice("--%s: '%s' names no class and no traced function of this MPI", option, item);
    }
}

void visibility_check_lists(void)
{
    check_list("include", session_identity()->settings.include);
    check_list("exclude", session_identity()->settings.exclude);
}
