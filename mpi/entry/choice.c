#include "mpi/entry/choice.h"

#include "base/launcher.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "mpi/entry/bindings.h"
#include "mpi/entry/jumps.h"
#include "mpi/interfaces/interfaces.h"
#include "record/session/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct wrapper_module *chosen;
static bool has_chosen;

/* An MPI may call its own functions while we load it or ask it what it is. */
static FAST_THREAD_LOCAL bool is_choosing;

const struct wrapper_module *chosen_wrappers(void)
{
    return __atomic_load_n(&chosen, __ATOMIC_ACQUIRE);
}

static void explain_untraced(void *library)
{
    static char lack[ERROR_SIZE];
    struct launcher launcher;
    Dl_info place;

    launcher_detect(&launcher);
    if (launcher.rank > 0 || !found_mpi.witness)
        return;
    if (library) {
        interface_explain_lack(library, lack, sizeof lack);
        notice("running untraced: %s", lack);
    } else if (dladdr(found_mpi.witness, &place)) {
        notice("running untraced: %s lacks the profiling interface of MPI 3", place.dli_fname);
    }
}

static const struct wrapper_module *load_wrappers(void)
{
    /* No tool wraps this function, so it shows where the library itself is. */
    void *witness = look_up(found_mpi.scope, "PMPI_Get_library_version");
    /* It is never closed, so the addresses that we hold stay true. */
    void *library = witness ? open_file_at(witness) : NULL;
    const struct interface *interface = library ? interface_built_for(library) : NULL;
    const char *problem = NULL;
    char file[128];

    if (!interface) {
        explain_untraced(library);
        return NULL;
    }
    snprintf(file, sizeof file, "librankweave-wrappers-%s.so." RANKWEAVE_VERSION, interface->word);
    const struct wrapper_module *module = module_find(file, WRAPPER_MODULE_ENTRY, &problem);
    if (module)
        module->start(&found_mpi, library);
    else
        notice("running untraced: the wrappers for %s cannot be loaded: %s",
               interface_title(interface->kind), problem);
    return module;
}

static void choose(void *hint)
{
    search_mpi(hint);
    const struct wrapper_module *module = load_wrappers();
    const function_table *targets =
        module ? &module->wrappers : (const function_table *)&found_mpi.next;

    if (!module)
        mpi_stage = STAGE_UNTRACED;
    __atomic_store_n(&chosen, module, __ATOMIC_RELEASE);
    bindings_correct_all();
    for (int function = 0; function < FUNCTION_COUNT; function++)
        for (int entry = 0; entry < ENTRY_COUNT; entry++)
            __atomic_store_n(&jump_targets[function][entry], (*targets)[function][entry],
                             __ATOMIC_RELEASE);
    dlerror();
}

void choose_wrappers(void *hint)
{
    int saved_errno = errno;

    if (is_choosing || __atomic_load_n(&has_chosen, __ATOMIC_ACQUIRE))
        return;
    is_choosing = true;
    pthread_mutex_lock(&mutex);
    if (!has_chosen)
        call_on_own_stack(choose, hint);
    __atomic_store_n(&has_chosen, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&mutex);
    is_choosing = false;
    errno = saved_errno;
}

struct first_call {
    enum function function;
    enum entry entry;
    const void *caller;
    any_function *target;
};

static void direct_first_call(void *context)
{
    struct first_call *call = context;

    if (is_choosing) {
        char name[128];

        snprintf(name, sizeof name, "%s%s", call->entry == ENTRY_PMPI ? "P" : "",
                 function_names[call->function]);
        call->target = next_for_caller(name, call->caller) ?: (any_function *)missing_function;
        return;
    }
    /* If its MPI is the one, this keeps it loaded. */
    void *file = search_has_found() ? NULL : open_file_at(call->caller);

    choose_wrappers(file);
    call->target = __atomic_load_n(&jump_targets[call->function][call->entry], __ATOMIC_ACQUIRE);
    if (file && file != found_mpi.scope)
        dlclose(file);
    dlerror();
}

any_function *target_of_first_call(unsigned index, const void *caller)
{
    struct first_call call = {index / ENTRY_COUNT, index % ENTRY_COUNT, caller, NULL};
    int saved_errno = errno;

    call_on_own_stack(direct_first_call, &call);
    errno = saved_errno;
    return call.target;
}
