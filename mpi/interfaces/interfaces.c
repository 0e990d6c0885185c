#include "mpi/interfaces/interfaces.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

const struct interface built_interfaces[] = {
#include "built_interfaces.inc"
    {0}};

const char *interface_title(enum interface_kind kind)
{
    static const char *const titles[] = {[INTERFACE_OTHER] = "another MPI",
                                         [INTERFACE_OPENMPI] = "Open MPI",
                                         [INTERFACE_MPICH] = "MPICH",
                                         [INTERFACE_STANDARD] = "the MPI standard ABI"};

    return titles[kind];
}

enum interface_kind interface_kind_of(void *library)
{
    int (*ask_abi)(int *, int *) = (int (*)(int *, int *))dlsym(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;

    /* This comes first, since such a library may be a layer over one of the others. */
    if (ask_abi && ask_abi(&major, &minor) == 0 && major > 0)
        return major == 1 ? INTERFACE_STANDARD : INTERFACE_OTHER;
    /* Each interface's mpi.h makes programs refer to these, so all its libraries must have them. */
    if (dlsym(library, "ompi_mpi_comm_world"))
        return INTERFACE_OPENMPI;
    return dlsym(library, "MPIR_Dup_fn") ? INTERFACE_MPICH : INTERFACE_OTHER;
}

static bool is_loaded_from(void *library, const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    if (handle)
        dlclose(handle);
    return handle == library;
}

const struct interface *interface_built_for(void *library)
{
    enum interface_kind kind = interface_kind_of(library);

    /* Of an interface that we do not know, only the very library of the build is sure to fit. */
    for (const struct interface *built = built_interfaces; built->word; built++)
        if (built->kind == kind &&
            (kind != INTERFACE_OTHER || is_loaded_from(library, built->library)))
            return built;
    return NULL;
}

void interface_explain_lack(void *library, char *text, size_t size)
{
    enum interface_kind kind = interface_kind_of(library);
    struct link_map *file = NULL;

    dlinfo(library, RTLD_DI_LINKMAP, &file);
    snprintf(text, size,
             "%s has the binary interface of %s, which this rankweave was not built for. Build it "
             "with -D%s= and that MPI's mpicc",
             file ? file->l_name : "the MPI library", interface_title(kind),
             kind == INTERFACE_OTHER ? "MPI_C_COMPILER" : "RANKWEAVE_MORE_MPIS");
}
