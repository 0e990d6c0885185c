#include "mpi/interfaces/launcher_mpi.h"

#include "base/files.h"
#include "base/launcher.h"
#include "base/notice.h"
#include "base/proc_status.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct search {
    enum interface_kind launcher; /* INTERFACE_OTHER if it is not known */
    char prefix[PATH_MAX];        /* where the launcher is installed, or "" */
    const struct interface *interface;
};

static enum interface_kind kind_of_launcher(const char *program)
{
    static const char *const of_open_mpi[] = {"orterun", "orted", "prterun", "prted", "prte"};

    for (size_t i = 0; i < COUNT_OF(of_open_mpi); i++)
        if (strcmp(program, of_open_mpi[i]) == 0)
            return INTERFACE_OPENMPI;
    return text_ends_with(program, "pmi_proxy") ? INTERFACE_MPICH : INTERFACE_OTHER;
}

static void find_launcher(struct search *search)
{
    char link[PATH_MAX];
    long pid = getppid();

    for (int i = 0; i < ANCESTOR_LIMIT && pid > 0; i++, pid = proc_status_of(pid).parent) {
        if (path_format(link, "/proc/%ld/exe", pid) && realpath(link, search->prefix) &&
            (search->launcher = kind_of_launcher(path_file_name(search->prefix)))) {
            path_to_parent(search->prefix);
            path_to_parent(search->prefix);
            return;
        }
    }
    *search->prefix = '\0';
}

/* `folder` ends in a slash, or is "" for the dynamic linker's own search. */
static void *load_from(const struct search *search, const char *folder)
{
    const struct interface *interface = search->interface;
    bool is_mpich = interface->kind == INTERFACE_MPICH;
    /* Debian renames MPICH's library. */
    const char *names[] = {path_file_name(interface->library), is_mpich ? "libmpi.so.12" : NULL,
                           is_mpich ? "libmpich.so.12" : NULL};
    char path[PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
        void *library =
            path_format(path, "%s%s", folder, names[i]) ? dlopen(path, RTLD_LAZY) : NULL;

        if (library && interface_built_for(library) == interface)
            return dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
        if (library)
            dlclose(library);
    }
    return NULL;
}

static void *load_beside_launcher(const struct search *search)
{
    static const char *const folders[] = {"lib", "lib64", "lib/release",
                                          ("lib/" LIBRARY_ARCHITECTURE)};
    char folder[PATH_MAX];
    void *library = NULL;

    for (size_t i = 0; *search->prefix && !library && i < COUNT_OF(folders); i++)
        if (path_format(folder, "%s/%s/", search->prefix, folders[i]))
            library = load_from(search, folder);
    return library;
}

/* That is how a cluster's modules choose an MPI. */
static void *load_from_library_path(const struct search *search)
{
    char folder[PATH_MAX];
    void *library = NULL;

    for (const char *rest = getenv("LD_LIBRARY_PATH") ?: ""; *rest && !library;) {
        int length = (int)strcspn(rest, ":");

        if (length && path_format(folder, "%.*s/", length, rest))
            library = load_from(search, folder);
        rest += length + (rest[length] == ':');
    }
    return library;
}

static void *load_as_built(const struct search *search)
{
    const char *path = search->interface->library;
    char folder[PATH_MAX];

    return path_format(folder, "%.*s", (int)(path_file_name(path) - path), path)
               ? load_from(search, folder)
               : NULL;
}

static void *load_from_system(const struct search *search)
{
    return load_from(search, "");
}

static bool may_suit(const struct search *search)
{
    enum interface_kind kind = search->interface->kind;

    return !search->launcher || kind == search->launcher || kind == INTERFACE_STANDARD ||
           kind == INTERFACE_OTHER;
}

static void *load_named(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);

    if (!library)
        notice("cannot load " MPI_LIBRARY_VARIABLE ": %s", dlerror());
    return library;
}

/* In each place, the launcher's own interface comes first. */
static void *load_from_anywhere(struct search search)
{
    static void *(*const places[])(const struct search *) = {
        load_beside_launcher, load_from_library_path, load_as_built, load_from_system};
    void *library;

    for (size_t place = 0; place < COUNT_OF(places); place++)
        for (int round = 0; round < 2; round++)
            for (search.interface = built_interfaces; search.interface->word; search.interface++)
                if ((round || search.interface->kind == search.launcher) && may_suit(&search) &&
                    (library = places[place](&search)))
                    return library;
    return NULL;
}

/* `likeliest` stands in for a launcher that is not known. */
static void *load(enum interface_kind likeliest)
{
    const char *named = getenv(MPI_LIBRARY_VARIABLE);
    struct search search = {0};
    void *library = NULL;

    if (named && *named)
        return load_named(named);
    find_launcher(&search);
    if (!search.launcher && likeliest)
        library = load_from_anywhere((struct search){.launcher = likeliest});
    if (library || (library = load_from_anywhere(search)))
        return library;
    notice("found no MPI library that suits both the launcher%s%s and this build, whose MPIs "
           "'rankweave --version' lists. " MPI_LIBRARY_VARIABLE " can name one",
           search.launcher ? " of " : "", search.launcher ? interface_title(search.launcher) : "");
    return NULL;
}

void *launcher_mpi_load(void)
{
    return load(INTERFACE_OTHER);
}

void *launcher_mpi_load_dropped(void)
{
    return load(INTERFACE_MPICH);
}
