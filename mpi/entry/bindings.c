#include "mpi/entry/bindings.h"

#include "base/array.h"
#include "base/notice.h"
#include "mpi/entry/loaded_file.h"
#include "mpi/entry/search.h"

#include <dlfcn.h>
#include <string.h>

/* The loader counts the files that it has ever loaded, and lists them in that order. */
typedef unsigned long long load_count;

static load_count weak_seen, second_seen;

/* Those that were there before we were, or came with the program, have no private MPI. */
static size_t first_files;

struct census {
    load_count loads;
    size_t files, mpis;
};

static bool is_other_definer(const loaded_file *file, const char *name)
{
    return loaded_file_defines(file, name) && !loaded_file_holds(file, &weak_seen);
}

static int count_file(loaded_file *file, size_t size, void *context)
{
    struct census *census = context;

    (void)size;
    census->loads = file->dlpi_adds;
    census->files++;
    census->mpis += is_other_definer(file, "MPI_Init");
    return 0;
}

static int read_loads(loaded_file *file, size_t size, void *loads)
{
    (void)size;
    *(load_count *)loads = file->dlpi_adds;
    return 1;
}

bool bindings_have_grown(void)
{
    load_count loads = 0;

    dl_iterate_phdr(read_loads, &loads);
    return loads != __atomic_load_n(&weak_seen, __ATOMIC_ACQUIRE);
}

static size_t files_before(const struct census *census, const load_count *seen)
{
    return census->files -
           MIN(census->loads - __atomic_load_n(seen, __ATOMIC_ACQUIRE), census->files);
}

static int defines_it(loaded_file *file, size_t size, void *name)
{
    (void)size;
    return is_other_definer(file, name);
}

static bool clear_if_missing(const loaded_file *file, const struct binding *binding, void *unused)
{
    enum function function;
    enum entry entry;

    (void)unused;
    if (function_named(binding->name, &function, &entry) && is_own_symbol(*binding->slot) &&
        (search_has_found() ? found_mpi.next[function][entry] == (any_function *)missing_function
                            : !dl_iterate_phdr(defines_it, (void *)binding->name)))
        loaded_file_rebind(file, binding, NULL);
    return false;
}

struct walk {
    load_count loads;
    size_t place, first;
    const void *global_mpi; /* its witness, or NULL */
    ARRAY(loaded_file) callers;
};

/* A file that came after the census may be only half loaded, so then this gives up. */
static int clear_in_file(loaded_file *file, size_t size, void *context)
{
    struct walk *walk = context;

    (void)size;
    if (file->dlpi_adds != walk->loads)
        return 1;
    if (walk->place++ >= walk->first)
        loaded_file_visit(file, true, clear_if_missing, NULL);
    return 0;
}

static bool is_wrapped(const loaded_file *file, const struct binding *binding, void *unused)
{
    enum function function;
    enum entry entry;

    (void)file, (void)unused;
    return function_named(binding->name, &function, &entry);
}

/* All files that come after a global MPI would have bound to that. */
static int list_if_caller(loaded_file *file, size_t size, void *context)
{
    struct walk *walk = context;
    loaded_file copy = *file;

    (void)size;
    if (walk->global_mpi && loaded_file_holds(file, walk->global_mpi))
        return 1;
    if (walk->place++ >= walk->first && loaded_file_visit(file, false, is_wrapped, NULL) &&
        (copy.dlpi_name = strdup(file->dlpi_name)) && !ARRAY_PUSH(walk->callers, copy))
        free((char *)copy.dlpi_name);
    return 0;
}

static bool bind_to_own_mpi(const loaded_file *file, const struct binding *binding, void *handle)
{
    if (is_wrapped(file, binding, NULL) && (binding->is_call || is_own_symbol(*binding->slot))) {
        void *own = look_up(handle, binding->name);

        loaded_file_rebind(file, binding,
                           own || !binding->is_call ? own : (void *)missing_function);
    }
    return false;
}

static void mention_other_mpi(const void *witness)
{
    static bool has_spoken;
    Dl_info place;

    if (!__atomic_exchange_n(&has_spoken, true, __ATOMIC_RELAXED) && dladdr(witness, &place))
        notice("the program has loaded a second MPI, %s, whose calls are not traced",
               place.dli_fname);
}

/* Opening it keeps it from going away. That may also run its constructors early, so we do it only
 * in a process with several MPIs. */
static void correct_if_on_other_mpi(const loaded_file *file)
{
    void *handle = dlopen(file->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *opened = NULL;

    if (!handle)
        return;
    void *witness = witness_in(handle);
    if (witness && witness != found_mpi.witness && dlinfo(handle, RTLD_DI_LINKMAP, &opened) == 0 &&
        opened->l_addr == file->dlpi_addr) {
        mention_other_mpi(witness);
        loaded_file_visit(file, false, bind_to_own_mpi, handle);
    }
    dlclose(handle);
}

static void correct_second_mpi(const struct census *census)
{
    struct walk walk = {.first = MAX(files_before(census, &second_seen), first_files),
                        .global_mpi = witness_in(RTLD_NEXT)};

    dl_iterate_phdr(list_if_caller, &walk);
    for (size_t i = 0; i < walk.callers.count; i++) {
        correct_if_on_other_mpi(&walk.callers.items[i]);
        free((char *)walk.callers.items[i].dlpi_name);
    }
    ARRAY_FREE(walk.callers);
    __atomic_store_n(&second_seen, census->loads, __ATOMIC_RELEASE);
}

void bindings_correct(void)
{
    struct census census = {0};

    dl_iterate_phdr(count_file, &census);
    first_files = first_files ?: census.files;
    if (census.mpis) {
        struct walk walk = {census.loads, .first = files_before(&census, &weak_seen)};

        /* This waits for a thread that is still loading some of the files that we have counted. */
        look_up(RTLD_DEFAULT, "dlclose");
        if (dl_iterate_phdr(clear_in_file, &walk))
            return;
    }
    if (census.mpis > 1 && search_has_found())
        correct_second_mpi(&census);
    __atomic_store_n(&weak_seen, census.loads, __ATOMIC_RELEASE);
}

void bindings_correct_all(void)
{
    __atomic_store_n(&weak_seen, 0, __ATOMIC_RELEASE);
    bindings_correct();
}
