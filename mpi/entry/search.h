/* Finds the program's MPI. We do not link against one, so that preloading us loads no MPI into a
 * shell, and no second one into a program that brings its own. */
#ifndef RANKWEAVE_MPI_ENTRY_SEARCH_H
#define RANKWEAVE_MPI_ENTRY_SEARCH_H

#include "mpi/entry/functions.h"

#include <stdbool.h>

struct found_mpi {
    void *scope; /* RTLD_NEXT, or the handle of a file that was loaded privately */
    void *witness;
    function_table next; /* what a call would reach without us; `missing_function` if nothing */
    any_function
        *earlier[FUNCTION_COUNT]; /* another tool's MPI_X that comes before ours, or NULL */
};

/* It is filled in once search_has_found(). */
extern struct found_mpi found_mpi;

bool search_has_found(void);

/* Call it once. `hint` is a handle whose MPI to take if there is no global one, or NULL. */
void search_mpi(void *hint);

/* Returns an error. */
int missing_function(void);

/* Libc's dlsym(). Ours would take what it finds for the program's business. */
typedef void *look_up_function(void *handle, const char *name);
look_up_function *system_dlsym(void);

bool is_own_symbol(const void *symbol);

/* dlsym(), but NULL for a symbol of ours. */
void *look_up(void *handle, const char *name);

/* An address that is the same for all handles that have the same MPI, or NULL if one has none. */
void *witness_in(void *handle);

/* Its handle, which the caller closes, or NULL. */
void *open_file_at(const void *address);

/* What the code at `caller` would find under this name without us, or NULL. */
void *look_up_for_caller(const char *name, const void *caller);

/* The same for a function that has been called, and so must be somewhere. Keeps errno. */
any_function *next_for_caller(const char *name, const void *caller);

/* False if we do not export it. */
bool function_named(const char *name, enum function *function, enum entry *entry);

#endif
