#include "mpi/calls/sessions.h"

#include "base/array.h"

#include <errno.h>
#include <pthread.h>

bool has_comm_world;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static ARRAY(MPI_Session) sessions;

void sessions_add(MPI_Session session)
{
    int saved_errno = errno;

    pthread_rwlock_wrlock(&lock);
    IGNORE(ARRAY_PUSH(sessions, session));
    pthread_rwlock_unlock(&lock);
    errno = saved_errno;
}

void sessions_forget(uintptr_t session)
{
    pthread_rwlock_wrlock(&lock);
    for (size_t i = sessions.count; i-- > 0;)
        if ((uintptr_t)sessions.items[i] == session)
            sessions.items[i] = sessions.items[--sessions.count];
    pthread_rwlock_unlock(&lock);
}

bool sessions_are_open(void)
{
    return sessions.count;
}

bool world_group_take(MPI_Group *group)
{
    int result = MPI_ERR_OTHER;

    pthread_rwlock_rdlock(&lock);
    if (has_comm_world)
        result = REAL(Comm_group)(MPI_COMM_WORLD, group);
    else if (sessions.count)
        result = REAL(Group_from_session_pset)(sessions.items[0], "mpi://WORLD", group);
    if (result != MPI_SUCCESS)
        pthread_rwlock_unlock(&lock);
    return result == MPI_SUCCESS;
}

void world_group_release(MPI_Group *group)
{
    REAL(Group_free)(group);
    pthread_rwlock_unlock(&lock);
}
