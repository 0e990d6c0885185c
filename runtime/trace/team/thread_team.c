#include "trace/team/thread_team.h"

#include "base/compiler.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct meeting {
    pthread_barrier_t barrier;
    pthread_mutex_t starting;
    bool cancelled;
    struct member *members;
    void (*work)(struct team *, void *);
    void *context;
};

struct member {
    struct team team;
    struct meeting *meeting;
    const struct exchange *offered;
    pthread_t thread;
};

static void exchange_in_memory(struct team *team, const struct exchange *exchange)
{
    struct member *self = (struct member *)team;
    struct meeting *meeting = self->meeting;
    int64_t maxima[TEAM_VALUE_LIMIT];

    self->offered = exchange;
    pthread_barrier_wait(&meeting->barrier);
    for (int32_t from = 0; from < team->size; from++) {
        const struct exchange *offered = meeting->members[from].offered;
        for (size_t i = 0; i < offered->parcel_count; i++) {
            const struct parcel *parcel = &offered->parcels[i];
            if (parcel->member == team->member)
                exchange->handler(exchange->context,
                                  &(struct parcel){from, parcel->data, parcel->size});
        }
        for (int i = 0; i < exchange->value_count; i++)
            maxima[i] = from ? MAX(maxima[i], offered->values[i]) : offered->values[i];
    }
    pthread_barrier_wait(&meeting->barrier);
    memcpy(exchange->values, maxima, (size_t)exchange->value_count * sizeof *maxima);
}

static void *run_member(void *member)
{
    struct member *self = member;
    struct meeting *meeting = self->meeting;

    pthread_mutex_lock(&meeting->starting);
    pthread_mutex_unlock(&meeting->starting);
    if (!meeting->cancelled)
        meeting->work(&self->team, meeting->context);
    return NULL;
}

bool thread_team_run(const struct team *shape, void (*work)(struct team *, void *), void *context)
{
    struct meeting meeting = {
        .starting = PTHREAD_MUTEX_INITIALIZER, .work = work, .context = context};
    int32_t started = 1;

    meeting.members = calloc((size_t)shape->size, sizeof *meeting.members);
    if (!meeting.members)
        return false;
    for (int32_t i = 0; i < shape->size; i++) {
        meeting.members[i] = (struct member){.team = *shape, .meeting = &meeting};
        meeting.members[i].team.member = i;
        meeting.members[i].team.exchange = exchange_in_memory;
    }
    pthread_barrier_init(&meeting.barrier, NULL, (unsigned)shape->size);
    pthread_mutex_lock(&meeting.starting);
    while (started < shape->size && pthread_create(&meeting.members[started].thread, NULL,
                                                   run_member, &meeting.members[started]) == 0)
        started++;
    meeting.cancelled = started < shape->size;
    pthread_mutex_unlock(&meeting.starting);

    run_member(&meeting.members[0]);
    while (--started)
        pthread_join(meeting.members[started].thread, NULL);
    pthread_barrier_destroy(&meeting.barrier);
    free(meeting.members);
    return !meeting.cancelled;
}
