#include "mpi/calls/libraries.h"

#include "record/images.h"
#include "record/session/session.h"
#include "record/state.h"

#include <string.h>

#define USUAL_LIBRARIES                                                                        \
    "petsc,slepc,HYPRE,superlu_dist,mumps,smumps,dmumps,cmumps,zmumps,scalapack,blacs,"        \
    "mkl_blacs,mkl_scalapack,elpa,parpack,sundials,trilinos,teuchoscomm,tpetra,epetra,zoltan," \
    "parmetis,ptscotch,p4est,sc,fftw3,fftw3f,fftw3l,hdf5,netcdf,netcdff,pnetcdf,adios2,ga,"    \
    "armci,comex,boost_mpi,caf_mpi,caf_openmpi,caf_mpich"

enum finding {
    NOT_ASKED,
    IS_THE_PROGRAMS,
    IS_A_LIBRARY
};

static const char *without_lib(const char *name)
{
    return strncmp(name, "lib", 3) == 0 ? name + 3 : name;
}

static bool continues_word(char next)
{
    return (next >= '0' && next <= '9') || (next >= 'a' && next <= 'z') ||
           (next >= 'A' && next <= 'Z');
}

static bool starts_with_word(const char *name, const char *word, size_t length)
{
    return length && strncmp(name, word, length) == 0 && !continues_word(name[length]);
}

/* "hdf5" and "libhdf5" both name libhdf5.so and libhdf5_openmpi.so.103. */
static bool is_listed(const char *list, const char *name)
{
    do {
        list += strspn(list, " ");
        size_t length = strcspn(list, ", ");

        if (starts_with_word(name, list, length) ||
            starts_with_word(without_lib(name), list, length))
            return true;
        list += strcspn(list, ",");
    } while (*list++);
    return false;
}

static bool is_library(const char *name)
{
    const char *chosen = session_identity()->settings.libraries;

    return is_listed(chosen, name) || (without_lib(name) != name && !is_listed(chosen, "none") &&
                                       is_listed(USUAL_LIBRARIES, name));
}

bool libraries_hold(uint64_t location)
{
    /* With call stacks, this is asked at every call. */
    static uint8_t findings[IMAGE_LIMIT];
    uint32_t image = location_image(location);

    if (!image || image >= IMAGE_LIMIT)
        return false;
    uint8_t finding = __atomic_load_n(&findings[image], __ATOMIC_RELAXED);

    if (finding == NOT_ASKED) {
        finding = is_library(images_file_name(location)) ? IS_A_LIBRARY : IS_THE_PROGRAMS;
        __atomic_store_n(&findings[image], finding, __ATOMIC_RELAXED);
    }
    return finding == IS_A_LIBRARY;
}

bool libraries_bind_python(uint64_t location)
{
    static const char *const packages[] = {"/mpi4py/", "/petsc4py/", "/slepc4py/", "/h5py/",
                                           "/netCDF4/"};
    const char *name = images_file_name(location);

    if (strncmp(name, "MPI.", 4) != 0 && !strstr(name, ".cpython-") && !strstr(name, ".abi3."))
        return false;
    const char *path = images_path(location);

    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (strstr(path, packages[i]))
            return true;
    return false;
}
