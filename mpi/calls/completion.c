#include "mpi/calls/completion.h"

#include "clock/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Grows to the longest list that the thread has passed, and lives as long as the thread. */
struct long_room {
    size_t capacity;
    _Alignas(max_align_t) char bytes[];
};

static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t room_key;
static bool has_key;

static void make_key(void)
{
    has_key = pthread_key_create(&room_key, free) == 0;
}

static struct long_room *room_for(size_t count)
{
    pthread_once(&key_made, make_key);
    struct long_room *room = has_key ? pthread_getspecific(room_key) : NULL;
    if (!has_key || (room && room->capacity >= count))
        return room;

    int saved_errno = errno;
    size_t capacity = count + count / 2;
    struct long_room *larger =
        calloc(1, sizeof *larger + capacity * (sizeof(MPI_Request) + sizeof(MPI_Status)));
    if (larger && pthread_setspecific(room_key, larger) == 0) {
        larger->capacity = capacity;
        free(room);
    } else {
        free(larger);
        larger = NULL;
    }
    errno = saved_errno;
    return larger;
}

struct saved_requests save_many_requests(int count, const MPI_Request *requests)
{
    struct long_room *room = count > 0 && requests ? room_for((size_t)count) : NULL;

    if (!room)
        return (struct saved_requests){0};
    MPI_Request *handles = (MPI_Request *)room->bytes;
    memcpy(handles, requests, (size_t)count * sizeof(MPI_Request));
    return (struct saved_requests){handles, (MPI_Status *)(handles + room->capacity), count,
                                   serial_now()};
}

struct wide digest_of_requests(const MPI_Request *handles, int count)
{
    uint64_t digest = 0;

    for (int i = 0; i < count; i++)
        if (handles[i] != MPI_REQUEST_NULL)
            digest ^= handle_digest((uintptr_t)handles[i]);
    return wide_from(digest);
}

void note_many_awaited(const MPI_Request *handles, int count)
{
    struct wide digest = digest_of_requests(handles, count);

    ring_append(thread_ring->chunk.last_ticks, RECORD_AWAIT_MANY, &digest, WORDS_OF(digest));
}

static bool reports_errors_in_statuses(int result)
{
    int class = MPI_SUCCESS;

    REAL(Error_class)(result, &class);
    return class == MPI_ERR_IN_STATUS;
}

int call_leave_completed(int result, struct saved_requests saved, const MPI_Status *statuses,
                         struct selection selection)
{
    uint64_t ticks = clock_ticks();
    bool has_mixed_results = result != MPI_SUCCESS && reports_errors_in_statuses(result);
    int count = 0;

    if (saved.handles && (result == MPI_SUCCESS || has_mixed_results || is_truncation(result)))
        count = selection.count     ? MIN(*selection.count, saved.count)
                : selection.indices ? 1
                                    : saved.count;
    for (int i = 0; i < count; i++) {
        int index = selection.indices ? selection.indices[i] : i;
        if (index < 0 || index >= saved.count || saved.handles[index] == MPI_REQUEST_NULL ||
            (has_mixed_results && statuses[i].MPI_ERROR == MPI_ERR_PENDING))
            continue;
        struct complete_record record = {
            {wide_from((uintptr_t)saved.handles[index]), saved.serial},
            status_summary(&statuses[i], selection.flags),
        };
        ring_append(ticks, RECORD_COMPLETE, &record, WORDS_OF(record));
    }
    return call_leave_at(result, ticks);
}
