/* What we know of the program's communicators, by handle. Windows and files count as such.
 *
 * Every member derives the same id for a communicator without a message: from the parent's id, the
 * number of constructors called on the parent before, and the members. */
#ifndef RANKWEAVE_MPI_CALLS_COMMS_H
#define RANKWEAVE_MPI_CALLS_COMMS_H

#include "mpi/calls/groups.h"
#include "spool/format/meaning.h"

struct known_comm {
    uintptr_t handle; /* 0 once freed; the entry is then reused, but never released */
    struct known_comm *next;
    uint32_t index; /* in the spool; 0 for one that we did not see being made */
    uint32_t collectives;
    uint32_t children;
    uint32_t windows_and_files;
    uint32_t sources; /* see partners.h; 0 until they are asked for */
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

/* In MPICH a file is a pointer, which could be equal to the number that is a communicator. */
static inline uintptr_t handle_of_file(uintptr_t file)
{
    return file ^ (uintptr_t)1 << 62;
}

/* Adds the predefined communicators. */
void comms_start(void);

/* All members of the parent call these, also those for which `made` is MPI_COMM_NULL. */
void comm_add_duplicate(MPI_Comm parent, MPI_Comm made);
void comm_add_child(MPI_Comm parent, MPI_Comm made);

/* For one that only its members make. `tag` tells apart those made at the same time. */
void comm_add_connected(MPI_Comm made, uint64_t tag);

void comm_add_window_or_file(MPI_Comm parent, uintptr_t made, enum comm_kind kind);
void comm_set_name(uintptr_t handle, const char *name);
void comm_forget(uintptr_t handle);

#endif
