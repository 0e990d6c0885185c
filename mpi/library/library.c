#include "mpi/library/library.h"

#include "base/array.h"
#include "base/files.h"
#include "base/notice.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

const char *const function_names[FUNCTION_COUNT] = {
#define FUNCTION(prefix, name, class) #prefix #name,
#include "function_list.inc"
#undef FUNCTION
};

any_function *next_functions[FUNCTION_COUNT][ENTRY_COUNT];
any_function *earlier_functions[FUNCTION_COUNT];

#ifdef OPEN_MPI
struct open_mpi_globals open_mpi_globals;
#endif

static pthread_once_t resolved = PTHREAD_ONCE_INIT;
static void *scope;

static int missing_function(void)
{
    return MPI_ERR_INTERN;
}

/* Not by dladdr(), whose search of the symbol table would add 20 ms to every start. */
static bool is_own_symbol(const void *symbol)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines these */
    extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

    return (uintptr_t)symbol >= (uintptr_t)__ehdr_start && (uintptr_t)symbol < (uintptr_t)__etext;
}

static void *look_up(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);

    return symbol && !is_own_symbol(symbol) ? symbol : NULL;
}

typedef ARRAY(char *) name_list;

static int list_object(struct dl_phdr_info *object, size_t size, void *context)
{
    name_list *names = context;
    char *name = *object->dlpi_name ? strdup(object->dlpi_name) : NULL;

    (void)size;
    if (name && !ARRAY_PUSH(*names, name))
        free(name);
    return 0;
}

/* Python and Julia load MPI privately, where RTLD_NEXT does not look. */
static void *find_private_library(const char *symbol)
{
    name_list names = {0};
    void *found = NULL;

    dl_iterate_phdr(list_object, &names);
    for (size_t i = 0; i < names.count; i++) {
        void *handle = found ? NULL : dlopen(names.items[i], RTLD_LAZY | RTLD_NOLOAD);
        if (handle && look_up(handle, symbol))
            found = handle;
        else if (handle)
            dlclose(handle);
        free(names.items[i]);
    }
    ARRAY_FREE(names);
    return found;
}

static void *find_scope(void)
{
    void *handle;

    if (look_up(RTLD_NEXT, "PMPI_Init"))
        return RTLD_NEXT;
    if ((handle = find_private_library("PMPI_Init")))
        return handle;
    /* A serial stand-in for MPI has no profiling interface. */
    if (look_up(RTLD_NEXT, "MPI_Init"))
        return RTLD_NEXT;
    if ((handle = find_private_library("MPI_Init")))
        return handle;
    /* We define all that a linked program calls, so --as-needed may have dropped MPI from it. */
    if ((handle = dlopen(MPI_LIBRARY_SONAME, RTLD_LAZY | RTLD_GLOBAL)) ||
        (handle = dlopen(MPI_LIBRARY_PATH, RTLD_LAZY | RTLD_GLOBAL)))
        return handle;
    notice("the program calls MPI, but " MPI_LIBRARY_SONAME " cannot be loaded: %s", dlerror());
    return RTLD_NEXT;
}

static any_function *find_function(const char *name)
{
    void *symbol = look_up(RTLD_NEXT, name);

    return (any_function *)(symbol || scope == RTLD_NEXT ? symbol : look_up(scope, name));
}

#ifdef OPEN_MPI
/* A program that uses a variable has its own copy, which only the global scope finds. */
static void *find_variable(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);

    return symbol ? symbol : dlsym(scope, name);
}
#endif

static void resolve(void)
{
    int saved_errno = errno;

    scope = find_scope();
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        char name[128];
        snprintf(name, sizeof name, "P%s", function_names[function]);
        any_function *profiled = find_function(name), *plain = find_function(name + 1);
        if (!profiled)
            profiled = plain ? plain : (any_function *)missing_function;
        next_functions[function][ENTRY_PMPI] = profiled;
        next_functions[function][ENTRY_MPI] = plain ? plain : profiled;
        earlier_functions[function] = (any_function *)look_up(RTLD_DEFAULT, name + 1);
    }
#ifdef OPEN_MPI
#define FIND(name) open_mpi_globals.name = find_variable(#name);
    OPEN_MPI_GLOBALS(FIND)
#endif
    dlerror();
    errno = saved_errno;
}

any_function *library_next(enum function function, enum entry entry)
{
    pthread_once(&resolved, resolve);
    return next_functions[function][entry];
}

any_function *library_next_for_caller(const char *name, const void *caller)
{
    int saved_errno = errno;
    void *symbol = look_up(RTLD_NEXT, name), *handle = NULL;
    Dl_info place;

    if (!symbol && dladdr(caller, &place))
        handle = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        symbol = look_up(handle, name);
        dlclose(handle);
    }
    /* After a tail call, the return address is in another library. */
    if (!symbol && (handle = find_private_library(name))) {
        symbol = look_up(handle, name);
        dlclose(handle);
    }
    dlerror();
    errno = saved_errno;
    return (any_function *)symbol;
}

/* The number after ".so." in a library's name; MPIs that share it share their interface. */
static long interface_number(const char *path)
{
    const char *name = strrchr(path, '/'), *suffix = strstr(name ? name : path, ".so.");

    return suffix ? strtol(suffix + 4, NULL, 10) : -1;
}

/* A file name without a number says nothing, and an MPI that is not Open MPI need not be MPICH. */
static bool says_it_is_ours(void *get_version, const char *path)
{
#if defined(OPEN_MPI)
    (void)get_version, (void)path;
    return true;
#elif defined(MPICH_NUMVERSION)
    static char text[1 << 16]; /* each MPI has a limit of its own */

    (void)path;
    ((int (*)(char *, int *))get_version)(text, &(int){0});
    return strstr(text, "MPICH") || strstr(text, "MVAPICH") || strstr(text, "Intel(R) MPI");
#else
    const char *name = path_file_name(path);

    (void)get_version;
    return strncmp(name, MPI_LIBRARY_SONAME, strcspn(name, ".") + 1) == 0;
#endif
}

bool library_is_ours(bool explain)
{
    Dl_info library = {.dli_fname = "no MPI library"};

    pthread_once(&resolved, resolve);
    /* No tool wraps this function, so it shows where the library itself is. */
    void *witness = (void *)find_function("PMPI_Get_library_version");
    dladdr(witness ? witness : (void *)find_function("MPI_Init"), &library);
    bool is_open_mpi = find_function("ompi_mpi_comm_world");
#ifdef OPEN_MPI
    bool same_family = is_open_mpi;
#else
    bool same_family = !is_open_mpi;
#endif
    long ours = interface_number(MPI_LIBRARY_SONAME), theirs = interface_number(library.dli_fname);
    bool same =
        witness && same_family &&
        (ours < 0 || theirs < 0 ? says_it_is_ours(witness, library.dli_fname) : ours == theirs);

    dlerror();
    if (!same && explain)
        notice("the program uses %s, but this rankweave was built for " MPI_LIBRARY_SONAME
               "; running untraced. Build rankweave with the program's mpicc to trace it",
               library.dli_fname);
    return same;
}

bool library_hides_wrappers(void)
{
    return look_up(RTLD_DEFAULT, "PMPI_Init");
}
