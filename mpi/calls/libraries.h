/* Tells the libraries that call MPI on a program's behalf, such as PETSc and HDF5, from the
 * program. It goes by their names, since a program's own code may be a shared library too. */
#ifndef RANKWEAVE_MPI_CALLS_LIBRARIES_H
#define RANKWEAVE_MPI_CALLS_LIBRARIES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a call from this location belongs to the code that called its library. */
bool libraries_hold(uint64_t location);

/* Whether it lies in a Python module that only passes calls on to MPI or to such a library. */
bool libraries_bind_python(uint64_t location);

#endif
