#include "sources/openmp/binding.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define AS_NAME(function, ...) #function,

enum {
    /* Runtimes come from here, so that a lack of memory cannot keep a call from its runtime. */
    RESERVED_RUNTIMES = 16
};

unsigned binding_generation = 1;

static const char *const names[] = {GOMP_FUNCTIONS(AS_NAME)};
static const struct runtime *newest, no_runtime;

static int close_library(void *library)
{
    static __typeof__(dlclose) *next;
    __typeof__(dlclose) *found = __atomic_load_n(&next, __ATOMIC_RELAXED);

    if (!found)
        __atomic_store_n(&next, found = (__typeof__(dlclose) *)dlsym(RTLD_NEXT, "dlclose"),
                         __ATOMIC_RELAXED);
    return found ? found(library) : 0;
}

EXPORTED int dlclose(void *library)
{
    int result = close_library(library);

    __atomic_fetch_add(&binding_generation, 1, __ATOMIC_RELEASE);
    return result;
}

/* The program's own scope is the global one, which RTLD_NEXT searches. */
static void *open_scope(const struct loaded_file *file)
{
    return file->path && *file->path ? dlopen(file->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *look_up(bool is_global_first, void *scope, const char *name)
{
    void *found = is_global_first ? dlsym(RTLD_NEXT, name) : NULL;

    found = found || !scope ? found : dlsym(scope, name);
    return is_our_code(found) ? NULL : found;
}

static const struct runtime *keep(const struct runtime *found)
{
    static struct runtime reserved[RESERVED_RUNTIMES];
    static size_t taken;
    const struct runtime *known = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);

    for (; known; known = known->older)
        if (memcmp(known->functions, found->functions, sizeof found->functions) == 0)
            return known;
    size_t index = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    struct runtime *kept = index < RESERVED_RUNTIMES ? &reserved[index] : malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept = *found;
    /* It stays open, since we keep its addresses. */
    void *library = open_scope(&kept->file);
    kept->reports_itself = library && look_up(false, library, "ompt_start_tool") &&
                           look_up(false, library, "__kmpc_fork_call");
    while (!__atomic_compare_exchange_n(&newest, &kept->older, kept, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return kept;
}

/* NULL if the scope has none of the functions. */
static const struct runtime *runtime_in(bool is_global_first, const struct loaded_file *file)
{
    struct runtime found = {0};
    void *scope = open_scope(file), *any = NULL;

    for (size_t i = 0; i < GOMP_FUNCTION_COUNT; i++) {
        found.functions[i] = look_up(is_global_first, scope, names[i]);
        any = any ?: found.functions[i];
    }
    found.file = loaded_file_at(any);
    const struct runtime *kept = any ? keep(&found) : NULL;
    if (scope)
        close_library(scope);
    dlerror();
    return kept;
}

const struct runtime *binding_established(const struct loaded_file *caller)
{
    const char *name;
    const void *function = loaded_file_bound_function(caller, &name);
    const struct runtime *known = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);

    if (!function)
        return NULL;
    for (; known; known = known->older)
        if (loaded_file_holds(&known->file, function))
            return known;
    bool is_global = dlsym(RTLD_DEFAULT, name) == function;
    struct loaded_file owner = is_global ? *caller : loaded_file_at(function);

    return runtime_in(is_global, &owner);
}

const struct runtime *binding_choose(const struct loaded_file *caller)
{
    const struct runtime *found = runtime_in(true, caller);
    struct loaded_file other;

    /* A library may count on the runtime of the one that needs it. */
    for (size_t i = 0; !found && (other = loaded_file_number(i)).path; i++)
        found = runtime_in(false, &other);
    return found ?: &no_runtime;
}

void *binding_other_tool(void)
{
    void *found = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct loaded_file other;

    /* It may have been loaded privately, along with the runtime. A runtime's own only looks on. */
    for (size_t i = 0; !found && (other = loaded_file_number(i)).path; i++) {
        void *scope = open_scope(&other), *entry = look_up(false, scope, "ompt_start_tool");

        if (loaded_file_holds(&other, entry) &&
            !loaded_file_holds(&other, look_up(false, scope, "__kmpc_fork_call")))
            found = entry;
        if (scope)
            close_library(scope);
    }
    return found;
}
