/* The program's MPI library. We do not link against it, so that preloading us loads no MPI into a
 * shell, and no second one into a program that brings its own. */
#ifndef RANKWEAVE_MPI_LIBRARY_LIBRARY_H
#define RANKWEAVE_MPI_LIBRARY_LIBRARY_H

#include "base/compiler.h"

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

enum function {
#define FUNCTION(prefix, name, class) FUNCTION_##name,
#include "function_list.inc"
#undef FUNCTION
    FUNCTION_COUNT
};

/* We export every function under both names, because the Fortran bindings call only PMPI_X. Each
 * name goes on to the next definition of the same name, so another tool still sees MPI_X. */
enum entry {
    ENTRY_MPI,
    ENTRY_PMPI,
    ENTRY_COUNT
};

typedef void any_function(void);

extern const char *const function_names[FUNCTION_COUNT];

/* Filled in by library_next(). */
extern any_function *next_functions[FUNCTION_COUNT][ENTRY_COUNT];

/* The same: another tool's MPI_X that comes before ours, or NULL. */
extern any_function *earlier_functions[FUNCTION_COUNT];

/* For our own calls, which no tool should see. */
#define REAL(name) ((__typeof__(&PMPI_##name))next_functions[FUNCTION_##name][ENTRY_PMPI])

/* Finds the library on first use. Never NULL: a function that is missing returns an error. */
any_function *library_next(enum function function, enum entry entry);

/* The function of this name that `caller` would have reached if we did not stand in for it, or
 * NULL. Keeps errno. */
any_function *library_next_for_caller(const char *name, const void *caller);

/* Whether the program's MPI has the binary interface that we were built for. If not, and
 * `explain` is set, says so. */
bool library_is_ours(bool explain);

/* Whether the program's calls would find another definition before ours. */
bool library_hides_wrappers(void);

#endif
