/* The Wait and Test families. MPI overwrites the handle of a request that completes, and a receive
 * is only known by its status, so we save the handles and supply statuses where there are none. */
#ifndef RANKWEAVE_MPI_CALLS_COMPLETION_H
#define RANKWEAVE_MPI_CALLS_COMPLETION_H

#include "mpi/calls/call.h"

enum {
    REQUESTS_ON_STACK = 16,
    /* A wait for any of a list comes once for each request, so long digests would add up. */
    ANY_DIGEST_LIMIT = 64
};

struct completion_room {
    MPI_Request handles[REQUESTS_ON_STACK];
    MPI_Status statuses[REQUESTS_ON_STACK];
};

struct saved_requests {
    const MPI_Request *handles;
    MPI_Status *spare_statuses;
    int count;
    uint32_t serial;
};

/* Which requests a call completed: all; the one at `*indices`; or `*count` of them. */
struct selection {
    const int *count;
    const int *indices;
    uint32_t flags;
};

/* For more than fit on the stack. `handles` is NULL if there is no memory. */
struct saved_requests save_many_requests(int count, const MPI_Request *requests);

ALWAYS_INLINE bool fits_on_stack(int count, const MPI_Request *requests)
{
    return (unsigned)count <= REQUESTS_ON_STACK && requests;
}

ALWAYS_INLINE struct saved_requests save_requests(struct completion_room *room, int count,
                                                  const MPI_Request *requests)
{
    if (UNLIKELY(!fits_on_stack(count, requests)))
        return save_many_requests(count, requests);
    for (int i = 0; i < count; i++) {
        room->handles[i] = requests[i];
        /* Keeps this short loop from becoming a call to memcpy. */
        __asm__("" : "+m"(room->handles[i]));
    }
    return (struct saved_requests){room->handles, room->statuses, count, serial_now()};
}

struct wide digest_of_requests(const MPI_Request *handles, int count);
void note_many_awaited(const MPI_Request *handles, int count);

/* Tells `rankweave status` what the open call waits for, in case it never returns. */
ALWAYS_INLINE void note_awaited(struct saved_requests saved, struct selection selection)
{
    for (int i = 0; saved.count <= AWAITED_LIMIT && i < saved.count; i++)
        call_note_handle(RECORD_AWAIT, (uintptr_t)saved.handles[i]);
    if (saved.count > AWAITED_LIMIT && (!selection.indices || saved.count <= ANY_DIGEST_LIMIT))
        note_many_awaited(saved.handles, saved.count);
}

/* Records the completions and leaves the call. Returns `result`. */
int call_leave_completed(int result, struct saved_requests saved, const MPI_Status *statuses,
                         struct selection selection);

#endif
