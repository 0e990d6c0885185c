#include "record/state.h"

#include "clock/clock.h"
#include "record/call_state.h"

#include <errno.h>
#include <pthread.h>

struct mapped_ring *all_rings;

enum session_state session_state;
uint32_t session_generation = 1;
bool session_is_quick;
unsigned session_stack_kinds;
FAST_THREAD_LOCAL bool session_is_locked_here;
FAST_THREAD_LOCAL struct call_state call_state;
int rankweave_private_is_on;

/* Drains are brief, so a waiting thread does better to spin than to sleep. */
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct identity identity;

struct session_lock session_lock(void)
{
    struct session_lock lock = {.saved_errno = errno};
    sigset_t held;

    sigfillset(&held);
    sigdelset(&held, SIGSEGV);
    sigdelset(&held, SIGBUS);
    sigdelset(&held, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &held, &lock.signal_mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock.cancel_state);
    pthread_mutex_lock(&mutex);
    session_is_locked_here = true;
    own_work_begin();
    return lock;
}

void session_unlock(struct session_lock lock)
{
    own_work_end();
    session_is_locked_here = false;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(lock.cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &lock.signal_mask, NULL);
    errno = lock.saved_errno;
}

void session_set_state(enum session_state state, bool has_filter)
{
    __atomic_store_n(&session_stack_kinds, identity.settings.stacks, __ATOMIC_RELAXED);
    __atomic_store_n(&session_state, state, __ATOMIC_RELEASE);
    __atomic_store_n(&rankweave_private_is_on, state == SESSION_ARMED || state == SESSION_RECORDING,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&session_is_quick,
                     state == SESSION_RECORDING && clock_uses_counter && !has_filter &&
                         !(identity.settings.stacks & STACKS_OF_SPANS),
                     __ATOMIC_RELAXED);
}

void session_forbid_quick_spans(void)
{
    __atomic_store_n(&session_is_quick, false, __ATOMIC_RELAXED);
}

void session_next_generation(void)
{
    __atomic_store_n(&session_generation, session_generation + 1, __ATOMIC_RELEASE);
}

void session_reset_lock(void)
{
    mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

struct identity *session_identity_to_change(void)
{
    return &identity;
}

const struct identity *session_identity(void)
{
    return &identity;
}
