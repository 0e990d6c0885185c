/* Tries each kind of lock while it is free and while it is held. */
#include <rankweave_pthread.h>

#include "../support/check.h"

int main(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

    CHECK(rankweave_enable("t.json") == 0);

    CHECK(rankweave_mutex_trylock(&mutex, "mutex") == 0);
    CHECK(rankweave_mutex_trylock(&mutex, "mutex") == EBUSY);
    CHECK(rankweave_mutex_unlock(&mutex, "mutex") == 0);

    for (int i = 0; i < 2; i++) {
        CHECK(rankweave_rwlock_tryrdlock(&table, "table") == 0);
        CHECK(rankweave_rwlock_trywrlock(&table, "table") == EBUSY);
        CHECK(rankweave_rwlock_unlock(&table, "table") == 0);
    }

    CHECK(rankweave_rwlock_trywrlock(&table, "table") == 0);
    CHECK(rankweave_rwlock_tryrdlock(&table, "table") == EBUSY);
    CHECK(rankweave_rwlock_unlock(&table, "table") == 0);
    return check_result();
}
