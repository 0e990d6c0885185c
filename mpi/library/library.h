/* The program's MPI library, as the module of wrappers for its binary interface sees it. */
#ifndef RANKWEAVE_MPI_LIBRARY_LIBRARY_H
#define RANKWEAVE_MPI_LIBRARY_LIBRARY_H

#include "mpi/entry/state.h"

#include <mpi.h>
#include <stdbool.h>

/* Open MPI's predefined handles are addresses of its variables, so those are looked up too. */
#ifdef OPEN_MPI
#define OPEN_MPI_GLOBALS(X)   \
    X(ompi_mpi_comm_world)    \
    X(ompi_mpi_comm_self)     \
    X(ompi_mpi_comm_null)     \
    X(ompi_mpi_group_null)    \
    X(ompi_mpi_datatype_null) \
    X(ompi_mpi_byte)          \
    X(ompi_mpi_int64_t)       \
    X(ompi_mpi_op_sum)        \
    X(ompi_mpi_op_max)        \
    X(ompi_mpi_errors_return) \
    X(ompi_request_null)
#define DECLARE_FIELD(name) void *name;
extern struct open_mpi_globals {
    OPEN_MPI_GLOBALS(DECLARE_FIELD)
} open_mpi_globals;
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)open_mpi_globals.global)
#endif

/* An older mpi.h lacks these, and the program's library may still have them. */
#ifndef MPI_SESSION_NULL
typedef MPI_Comm MPI_Session;
int PMPI_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *made);
#endif

/* As in struct found_mpi. The first is a copy, which saves every call a step. */
extern HIDDEN function_table next_functions;
extern any_function *const *earlier_functions;

/* For our own calls, which no tool should see. */
#define REAL(name) ((__typeof__(&PMPI_##name))next_functions[FUNCTION_MPI_##name][ENTRY_PMPI])

void library_start(const struct found_mpi *mpi, void *library);

#endif
