#include "trace/team/thread_team.h"

#include "base/compiler.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    YIELDS_BEFORE_SLEEP = 2000
};

struct barrier {
    pthread_mutex_t mutex;
    pthread_cond_t opened;
    atomic_int arrivals;
    atomic_uint openings;
};

struct shared {
    struct barrier barrier;
    pthread_mutex_t starting;
    bool cancelled;
    struct member *members;
    void (*work)(struct team *, void *);
    void *context;
};

struct member {
    struct team team;
    struct shared *shared;
    const struct exchange *offered;
    pthread_t thread;
};

/* Most waits are shorter than it takes to wake a thread, which is why this is not libc's barrier.
 */
static void barrier_wait(struct barrier *barrier, int32_t members)
{
    unsigned openings = atomic_load(&barrier->openings);

    if (atomic_fetch_add(&barrier->arrivals, 1) == members - 1) {
        atomic_store(&barrier->arrivals, 0);
        pthread_mutex_lock(&barrier->mutex);
        atomic_store(&barrier->openings, openings + 1);
        pthread_cond_broadcast(&barrier->opened);
        pthread_mutex_unlock(&barrier->mutex);
        return;
    }
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++, sched_yield())
        if (atomic_load(&barrier->openings) != openings)
            return;
    pthread_mutex_lock(&barrier->mutex);
    while (atomic_load(&barrier->openings) == openings)
        pthread_cond_wait(&barrier->opened, &barrier->mutex);
    pthread_mutex_unlock(&barrier->mutex);
}

static void exchange_in_memory(struct team *team, const struct exchange *exchange)
{
    struct member *self = (struct member *)team;
    struct shared *shared = self->shared;
    int64_t maxima[TEAM_VALUE_LIMIT];

    self->offered = exchange;
    barrier_wait(&shared->barrier, team->size);
    for (int32_t from = 0; from < team->size; from++) {
        const struct exchange *offered = shared->members[from].offered;
        for (size_t i = 0; i < offered->parcel_count; i++) {
            const struct parcel *parcel = &offered->parcels[i];
            if (parcel->member == team->member)
                exchange->handler(exchange->context,
                                  &(struct parcel){from, parcel->data, parcel->size});
        }
        for (int i = 0; i < exchange->value_count; i++)
            maxima[i] = from ? MAX(maxima[i], offered->values[i]) : offered->values[i];
    }
    barrier_wait(&shared->barrier, team->size);
    memcpy(exchange->values, maxima, (size_t)exchange->value_count * sizeof *maxima);
}

static void *run_member(void *member)
{
    struct member *self = member;
    struct shared *shared = self->shared;

    pthread_mutex_lock(&shared->starting);
    pthread_mutex_unlock(&shared->starting);
    if (!shared->cancelled)
        shared->work(&self->team, shared->context);
    return NULL;
}

bool thread_team_run(const struct team *shape, void (*work)(struct team *, void *), void *context)
{
    struct shared shared = {
        .barrier = {PTHREAD_MUTEX_INITIALIZER, .opened = PTHREAD_COND_INITIALIZER},
        .starting = PTHREAD_MUTEX_INITIALIZER,
        .work = work,
        .context = context};
    int32_t started = 1;

    shared.members = calloc((size_t)shape->size, sizeof *shared.members);
    if (!shared.members)
        return false;
    for (int32_t i = 0; i < shape->size; i++) {
        shared.members[i] = (struct member){.team = *shape, .shared = &shared};
        shared.members[i].team.member = i;
        shared.members[i].team.exchange = exchange_in_memory;
    }
    pthread_mutex_lock(&shared.starting);
    while (started < shape->size && pthread_create(&shared.members[started].thread, NULL,
                                                   run_member, &shared.members[started]) == 0)
        started++;
    shared.cancelled = started < shape->size;
    pthread_mutex_unlock(&shared.starting);

    run_member(&shared.members[0]);
    while (--started)
        pthread_join(shared.members[started].thread, NULL);
    free(shared.members);
    return !shared.cancelled;
}
