#include "mpi/entry/lookups.h"

#include "base/own_stack.h"
#include "mpi/entry/bindings.h"
#include "mpi/entry/choice.h"
#include "mpi/entry/jumps.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

/* Sanitizers and allocators call dlsym() before they have set themselves up. */
#define EARLY __attribute__((no_sanitize("address", "thread")))

static bool was_forked;

void lookups_note_fork(void)
{
    was_forked = true;
}

/* Another tool may stand in for it too. */
EARLY static void *next_definition(void **known, const char *name)
{
    void *function = __atomic_load_n(known, __ATOMIC_RELAXED);

    if (!function) {
        function = system_dlsym()(RTLD_NEXT, name) ?: system_dlsym()(RTLD_DEFAULT, name);
        __atomic_store_n(known, function, __ATOMIC_RELAXED);
    }
    return function;
}

EARLY static look_up_function *next_dlsym(void)
{
    static void *known;

    return (look_up_function *)next_definition(&known, "dlsym");
}

struct lookup {
    void *handle;
    const char *name;
    const void *caller;
    void *answer;
};

/* Ours, under whichever name goes on to the very function that was asked for. */
static void *stand_in_for(void *symbol, enum function function, enum entry asked)
{
    const struct wrapper_module *module = chosen_wrappers();

    for (enum entry entry = asked; module && entry < ENTRY_COUNT; entry++)
        if ((void *)found_mpi.next[function][entry] == symbol)
            return (void *)module->wrappers[function][entry];
    return symbol;
}

static void choose_for_handle(void *handle)
{
    void *start = look_up(handle, "PMPI_Init");
    /* The program may close its own handle. There is no file for one from dlmopen(). */
    void *file = start && !search_has_found() ? open_file_at(start) : NULL;

    if (file || (start && search_has_found()))
        choose_wrappers(file);
}

static void answer_lookup(void *context)
{
    struct lookup *lookup = context;
    void *symbol = lookup->answer = next_dlsym()(lookup->handle, lookup->name);
    enum function function;
    enum entry entry;

    if (!symbol || was_forked || !function_named(lookup->name, &function, &entry))
        return;
    if (is_own_symbol(symbol)) {
        void *own = look_up_for_caller(lookup->name, lookup->caller);

        /* We must not seem to be a function that the process lacks. This fails with its reason. */
        if (!own) {
            lookup->answer = look_up(RTLD_NEXT, lookup->name);
            return;
        }
        if (search_has_found() && own != (void *)found_mpi.next[function][entry])
            lookup->answer = own;
    } else if (lookup->handle != RTLD_DEFAULT) {
        choose_for_handle(lookup->handle);
        lookup->answer = stand_in_for(symbol, function, entry);
    }
    dlerror();
}

static void *look_up_mpi_name(void *handle, const char *name)
{
    struct lookup lookup = {handle, name, __builtin_return_address(0), NULL};
    int saved_errno = errno;

    call_on_own_stack(answer_lookup, &lookup);
    errno = saved_errno;
    return lookup.answer;
}

EARLY static bool may_be_wrapped(const char *name)
{
    enum function function;
    enum entry entry;

    return name[name[0] == 'P'] == 'M' && name[(name[0] == 'P') + 1] == 'P' &&
           function_named(name, &function, &entry);
}

static void correct_bindings(void *unused)
{
    int saved_errno = errno;

    (void)unused;
    bindings_correct();
    errno = saved_errno;
}

EARLY any_function *target_of_dlsym(void *handle, const char *name)
{
    if (handle == RTLD_NEXT)
        return (any_function *)next_dlsym();
    /* Whoever loads a file looks something up in it before calling it. */
    if (handle != RTLD_DEFAULT && !was_forked && bindings_have_grown())
        call_on_own_stack(correct_bindings, NULL);
    return may_be_wrapped(name) ? (any_function *)look_up_mpi_name : (any_function *)next_dlsym();
}

/* The next library may be loaded where this one was. */
EXPORTED int dlclose(void *library)
{
    static void *known;
    int result = ((__typeof__(dlclose) *)next_definition(&known, "dlclose"))(library);

    if (chosen_wrappers())
        chosen_wrappers()->forget_callers();
    return result;
}
