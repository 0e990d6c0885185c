/* Take the place of the pthread functions of like name, and record waits and holds. They return
 * what those return. Locks with one name share their tracks. */
#ifndef RANKWEAVE_PTHREAD_H
#define RANKWEAVE_PTHREAD_H

#include <rankweave.h>

#include <pthread.h>

static inline int rankweave_private_after_attempt(int result, const char *name, const void *lock,
                                                  rankweave_lock_mode mode)
{
    if (result == 0 || result == EOWNERDEAD)
        rankweave_lock_obtained(name, lock, mode);
    else
        rankweave_lock_gave_up(name, lock);
    return result;
}

static inline int rankweave_mutex_lock(pthread_mutex_t *mutex, const char *name)
{
    rankweave_lock_wait(name, mutex, RANKWEAVE_LOCK_EXCLUSIVE);
    return rankweave_private_after_attempt(pthread_mutex_lock(mutex), name, mutex,
                                           RANKWEAVE_LOCK_EXCLUSIVE);
}

static inline int rankweave_mutex_trylock(pthread_mutex_t *mutex, const char *name)
{
    return rankweave_private_after_attempt(pthread_mutex_trylock(mutex), name, mutex,
                                           RANKWEAVE_LOCK_EXCLUSIVE);
}

static inline int rankweave_mutex_unlock(pthread_mutex_t *mutex, const char *name)
{
    rankweave_lock_released(name, mutex);
    return pthread_mutex_unlock(mutex);
}

/* The mutex is not held during the wait. `deadline` may be NULL. */
static inline int rankweave_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline, const char *name)
{
    int result;

    rankweave_lock_released(name, mutex);
    result = deadline ? pthread_cond_timedwait(condition, mutex, deadline)
                      : pthread_cond_wait(condition, mutex);
    rankweave_lock_obtained(name, mutex, RANKWEAVE_LOCK_EXCLUSIVE);
    return result;
}

/* Strict C99 hides these unless the program asks for POSIX. */
#ifdef PTHREAD_RWLOCK_INITIALIZER

static inline int rankweave_rwlock_rdlock(pthread_rwlock_t *lock, const char *name)
{
    rankweave_lock_wait(name, lock, RANKWEAVE_LOCK_SHARED);
    return rankweave_private_after_attempt(pthread_rwlock_rdlock(lock), name, lock,
                                           RANKWEAVE_LOCK_SHARED);
}

static inline int rankweave_rwlock_tryrdlock(pthread_rwlock_t *lock, const char *name)
{
    return rankweave_private_after_attempt(pthread_rwlock_tryrdlock(lock), name, lock,
                                           RANKWEAVE_LOCK_SHARED);
}

static inline int rankweave_rwlock_wrlock(pthread_rwlock_t *lock, const char *name)
{
    rankweave_lock_wait(name, lock, RANKWEAVE_LOCK_EXCLUSIVE);
    return rankweave_private_after_attempt(pthread_rwlock_wrlock(lock), name, lock,
                                           RANKWEAVE_LOCK_EXCLUSIVE);
}

static inline int rankweave_rwlock_trywrlock(pthread_rwlock_t *lock, const char *name)
{
    return rankweave_private_after_attempt(pthread_rwlock_trywrlock(lock), name, lock,
                                           RANKWEAVE_LOCK_EXCLUSIVE);
}

static inline int rankweave_rwlock_unlock(pthread_rwlock_t *lock, const char *name)
{
    rankweave_lock_released(name, lock);
    return pthread_rwlock_unlock(lock);
}

#endif
#endif
