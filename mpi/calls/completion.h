/* The Wait and Test families. MPI overwrites the handle of a request that completes, and a receive
 * is only known by its status, so we save the handles and supply statuses where there are none. */
#ifndef RANKWEAVE_MPI_CALLS_COMPLETION_H
#define RANKWEAVE_MPI_CALLS_COMPLETION_H

#include "mpi/calls/call.h"

enum {
    REQUESTS_ON_STACK = 16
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

/* Records the completions and leaves the call. Returns `result`. */
int call_leave_completed(int result, struct saved_requests saved, const MPI_Status *statuses,
                         struct selection selection);

#endif
