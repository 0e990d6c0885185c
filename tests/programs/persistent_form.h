/* PERSISTENT_FORM(Bcast) is this MPI's name for MPI_Bcast_init. It is not defined if there is none.
 */
#ifndef RANKWEAVE_TESTS_PERSISTENT_FORM_H
#define RANKWEAVE_TESTS_PERSISTENT_FORM_H

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT_FORM(name) MPI_##name##_init
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define PERSISTENT_FORM(name) MPIX_##name##_init
#endif

#endif
