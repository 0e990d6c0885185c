#include "base/launcher.h"
#include "base/notice.h"
#include "launch/preload.h"
#include "mpi/interfaces/launcher_mpi.h"
#include "mpi_commands/mpi_commands.h"

#include <dlfcn.h>
#include <stdio.h>

static const struct mpi_commands *load_module(void *library)
{
    static char text[ERROR_SIZE];
    const struct interface *interface = interface_built_for(library);
    char path[PATH_MAX];

    if (!interface) {
        interface_explain_lack(library, text, sizeof text);
        notice("%s", text);
        return NULL;
    }
    snprintf(text, sizeof text, "librankweave-commands-%s.so." RANKWEAVE_VERSION, interface->word);
    if (!find_mpi_part(text, path))
        return NULL;
    void *module = dlopen(path, RTLD_NOW);
    const struct mpi_commands *commands = module ? dlsym(module, MPI_COMMANDS_ENTRY) : NULL;

    if (!commands)
        notice("cannot use MPI: %s", dlerror());
    return commands;
}

const struct mpi_commands *mpi_commands_start(struct team **team)
{
    struct launcher launcher;

    if (!built_interfaces->word) {
        notice("this rankweave was built without MPI");
        return NULL;
    }
    launcher_detect(&launcher);
    void *library = launcher_mpi_load();
    const struct mpi_commands *commands = library ? load_module(library) : NULL;

    if (!commands)
        return NULL;
    *team = commands->start();
    /* Otherwise each process would do all the work, and write the same file. */
    if ((*team)->size == 1 && launcher.rank > 0) {
        notice("the library of %s does not work with this launcher: process %d is alone in its "
               "job. Name the launcher's MPI library in " MPI_LIBRARY_VARIABLE,
               interface_title(interface_kind_of(library)), launcher.rank);
        commands->finish();
        return NULL;
    }
    return commands;
}
