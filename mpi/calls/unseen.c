#include "mpi/calls/unseen.h"

#include "mpi/calls/call.h"
#include "record/facts.h"
#include "record/images.h"

#include <errno.h>
#include <fnmatch.h>

static int64_t spawned_processes, unseen_messages;

static void note(const char *key, int64_t count)
{
    facts_add((rankweave_arg[]){rankweave_int(key, count)}, 1);
}

void unseen_count_spawned(MPI_Comm comm, int root, MPI_Comm made)
{
    int saved_errno = errno, rank = -1, count = 0;

    REAL(Comm_rank)(comm, &rank);
    if (rank == root && made != MPI_COMM_NULL &&
        REAL(Comm_remote_size)(made, &count) == MPI_SUCCESS)
        note("spawned_processes", __atomic_add_fetch(&spawned_processes, count, __ATOMIC_RELAXED));
    errno = saved_errno;
}

/* Open MPI and MPICH, with their ROMIO, send their own messages by PMPI_X. So MPI_X is the
 * program's even if it returns into MPI, as a callback's tail call does. Other tools call PMPI_X
 * for a call that we have seen already, and only the Fortran bindings call it for the program. */
static bool is_call_of_program(enum entry entry, const void *caller)
{
    uint64_t location = (uintptr_t)caller - 1;

    if (entry == ENTRY_MPI)
        return true;
    images_locate(&location, 1);
    return !fnmatch("lib@(mpi_mpifh|mpi_usempi|mpifort|mpichfort)*", images_file_name(location),
                    FNM_EXTMATCH);
}

void unseen_count_message(enum entry entry, const void *caller)
{
    int saved_errno = errno;

    if (tracing() && is_call_of_program(entry, caller) &&
        __atomic_add_fetch(&unseen_messages, 1, __ATOMIC_RELAXED) == 1)
        unseen_note_total();
    errno = saved_errno;
}

void unseen_note_total(void)
{
    int64_t count = __atomic_load_n(&unseen_messages, __ATOMIC_RELAXED);

    if (count)
        note("unseen_messages", count);
}
