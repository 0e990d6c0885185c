#include "mpi/visibility.h"

#include "base/call_filter.h"
#include "base/notice.h"
#include "record/session.h"

#include <errno.h>
#include <pthread.h>

static const uint8_t classes[FUNCTION_COUNT] = {
#define FUNCTION(name, class) class,
#include "function_list.inc"
#undef FUNCTION
};

uint32_t decided_sites[FUNCTION_COUNT];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static rankweave_site sites[FUNCTION_COUNT];
static bool is_paused;

static bool is_listed(const char *list, enum function function)
{
    return call_filter_matches(list, function_names[function], classes[function]);
}

static bool is_shown(enum function function)
{
    const struct settings *settings = &session_identity()->settings;

    /* A pause should be seen for what it is. */
    if (is_paused && function != FUNCTION_Pcontrol)
        return false;
    return (!*settings->include || is_listed(settings->include, function)) &&
           !is_listed(settings->exclude, function);
}

uint32_t visibility_decide(enum function function)
{
    int saved_errno = errno;
    uint32_t site = HIDDEN_SITE;

    pthread_mutex_lock(&mutex);
    if (is_shown(function)) {
        sites[function].name = function_names[function];
        sites[function].category = "mpi";
        site = session_site_id(&sites[function]);
    }
    __atomic_store_n(&decided_sites[function], site + 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
    return site;
}

void visibility_set_paused(bool paused)
{
    pthread_mutex_lock(&mutex);
    is_paused = paused;
    for (int function = 0; function < FUNCTION_COUNT; function++)
        __atomic_store_n(&decided_sites[function], 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&mutex);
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
