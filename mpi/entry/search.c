#include "mpi/entry/search.h"

#include "base/array.h"
#include "mpi/interfaces/launcher_mpi.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

const char *const function_names[FUNCTION_COUNT] = {
#define FUNCTION(name, class) #name,
#include "function_list.inc"
#undef FUNCTION
};

struct found_mpi found_mpi;

static bool has_found;

int missing_function(void)
{
    return 16; /* an error class in every MPI: "other" or "internal" */
}

/* Sanitizers and allocators come here before they have set themselves up. */
__attribute__((no_sanitize("address", "thread"))) look_up_function *system_dlsym(void)
{
    static look_up_function *known;
    look_up_function *function = __atomic_load_n(&known, __ATOMIC_RELAXED);

    if (!function) {
        function = (look_up_function *)dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
        __atomic_store_n(&known, function, __ATOMIC_RELAXED);
    }
    return function;
}

/* Not by dladdr(), whose search of the symbol table would add 20 ms to every start. */
bool is_own_symbol(const void *symbol)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines these */
    extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

    return (uintptr_t)symbol >= (uintptr_t)__ehdr_start && (uintptr_t)symbol < (uintptr_t)__etext;
}

void *look_up(void *handle, const char *name)
{
    void *symbol = system_dlsym()(handle, name);

    return symbol && !is_own_symbol(symbol) ? symbol : NULL;
}

/* A serial stand-in for MPI has no profiling interface. */
void *witness_in(void *handle)
{
    return look_up(handle, "PMPI_Get_library_version") ?: look_up(handle, "MPI_Init");
}

void *open_file_at(const void *address)
{
    Dl_info place;

    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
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

static void *find_scope(void *hint)
{
    void *handle;

    if (look_up(RTLD_NEXT, "PMPI_Init"))
        return RTLD_NEXT;
    if (hint && witness_in(hint))
        return hint;
    if ((handle = find_private_library("PMPI_Init")))
        return handle;
    if (look_up(RTLD_NEXT, "MPI_Init"))
        return RTLD_NEXT;
    if ((handle = find_private_library("MPI_Init")))
        return handle;
    /* We define all that a linked program calls, so --as-needed may have dropped MPI from it. */
    return launcher_mpi_load_dropped() ?: RTLD_NEXT;
}

static any_function *find_function(const char *name)
{
    void *symbol = look_up(RTLD_NEXT, name), *scope = found_mpi.scope;

    return (any_function *)(symbol || scope == RTLD_NEXT ? symbol : look_up(scope, name));
}

bool search_has_found(void)
{
    return __atomic_load_n(&has_found, __ATOMIC_ACQUIRE);
}

void search_mpi(void *hint)
{
    found_mpi.scope = find_scope(hint);
    found_mpi.witness = witness_in(found_mpi.scope);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        char name[128];
        snprintf(name, sizeof name, "P%s", function_names[function]);
        any_function *profiled = find_function(name), *plain = find_function(name + 1);
        if (!profiled)
            profiled = plain ? plain : (any_function *)missing_function;
        found_mpi.next[function][ENTRY_PMPI] = profiled;
        found_mpi.next[function][ENTRY_MPI] = plain ? plain : profiled;
        found_mpi.earlier[function] = (any_function *)look_up(RTLD_DEFAULT, name + 1);
    }
    dlerror();
    __atomic_store_n(&has_found, true, __ATOMIC_RELEASE);
}

void *look_up_for_caller(const char *name, const void *caller)
{
    void *symbol = look_up(RTLD_NEXT, name), *handle = symbol ? NULL : open_file_at(caller);

    if (handle) {
        symbol = look_up(handle, name);
        dlclose(handle);
    }
    return symbol;
}

any_function *next_for_caller(const char *name, const void *caller)
{
    int saved_errno = errno;
    void *symbol = look_up_for_caller(name, caller), *handle;

    /* After a tail call, the return address is in another library. */
    if (!symbol && (handle = find_private_library(name))) {
        symbol = look_up(handle, name);
        dlclose(handle);
    }
    dlerror();
    errno = saved_errno;
    return (any_function *)symbol;
}

bool function_named(const char *name, enum function *function, enum entry *entry)
{
    *entry = *name == 'P' ? ENTRY_PMPI : ENTRY_MPI;
    name += *entry == ENTRY_PMPI;
    if (strncmp(name, "MPI", 3) != 0)
        return false;
    for (*function = 0; *function < FUNCTION_COUNT; ++*function)
        if (strcmp(name, function_names[*function]) == 0)
            return true;
    return false;
}
