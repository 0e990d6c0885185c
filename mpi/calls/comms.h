/* What we know of the program's communicators, by handle. A window counts as its communicator.
 *
 * Every member derives the same id for a communicator without a message: from the parent's id, the
 * number of constructors called on the parent before, and the members. */
#ifndef RANKWEAVE_MPI_CALLS_COMMS_H
#define RANKWEAVE_MPI_CALLS_COMMS_H

#include "mpi/calls/groups.h"

struct known_comm {
    uintptr_t handle; /* 0 once freed; the entry is then reused, but never released */
    struct known_comm *next;
    uint32_t index; /* in the spool; 0 for one that we did not see being made */
    uint32_t collectives;
    uint32_t children;
    int rank, size;
    int peers; /* the remote size of an intercommunicator, else the size */
    uint64_t id;
    struct known_group group, remote_group;
};

enum {
    COMM_BUCKET_BITS = 10
};

extern struct known_comm *comm_buckets[1 << COMM_BUCKET_BITS];
extern struct known_comm unknown_comm;

static inline struct known_comm **comm_bucket(uintptr_t handle)
{
    return &comm_buckets[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - COMM_BUCKET_BITS)];
}

/* Takes no lock and does not call MPI, so it is safe with an invalid handle. */
ALWAYS_INLINE struct known_comm *comm_find(uintptr_t handle)
{
    for (struct known_comm *comm = __atomic_load_n(comm_bucket(handle), __ATOMIC_ACQUIRE); comm;
         comm = comm->next)
        if (__atomic_load_n(&comm->handle, __ATOMIC_ACQUIRE) == handle && handle)
            return comm;
    return &unknown_comm;
}

/* Adds the predefined communicators. */
void comms_start(void);

/* All members of the parent call these, also those for which `made` is MPI_COMM_NULL. */
void comm_add_duplicate(MPI_Comm parent, MPI_Comm made);
void comm_add_child(MPI_Comm parent, MPI_Comm made);

/* For one that only its members make. `tag` tells apart those made at the same time. */
void comm_add_connected(MPI_Comm made, uint64_t tag);

void comm_add_window(MPI_Comm comm, MPI_Win window);
void comm_set_name(MPI_Comm comm, const char *name);
void comm_forget(uintptr_t handle);

#endif
