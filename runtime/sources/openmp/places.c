#include "sources/openmp/places.h"

#include "base/own_stack.h"
#include "record/images.h"
#include "record/sites.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BUCKET_BITS = 12
};

struct known_place {
    const void *address;
    enum construct construct;
    struct known_place *next_in_bucket;
    /* Any thread may fill these in anew once the generation has passed. */
    unsigned generation;
    struct place place;
    const struct runtime *chosen;
};

/* Lists are only ever added to, so they need no lock. */
static struct known_place *buckets[1 << BUCKET_BITS];

static const struct {
    const char *name;
    struct meaning meaning;
} descriptions[] = {[CONSTRUCT_REGION] = {"omp parallel",
                                          {KIND_PARALLEL_REGION, LIBRARY_OPENMP, 0}},
                    [CONSTRUCT_TASK] = {"omp task", {KIND_OTHER_CALL, LIBRARY_OPENMP, 0}},
                    [CONSTRUCT_BARRIER] = {"omp barrier", {KIND_BARRIER, LIBRARY_OPENMP, 0}},
                    [CONSTRUCT_TASK_WAIT] = {"omp taskwait", {KIND_WAIT, LIBRARY_OPENMP, 0}},
                    [CONSTRUCT_LOCK_WAIT] = {"omp lock wait",
                                             {KIND_OTHER_CALL, LIBRARY_OPENMP, CALL_MAY_WAIT}}},
  share = {"omp work", {KIND_PARALLEL_REGION, LIBRARY_OPENMP, CALL_IS_NONBLOCKING}};

ALWAYS_INLINE const void *address_of(const struct origin *origin)
{
    return origin->body ?: origin->return_address;
}

ALWAYS_INLINE struct known_place **bucket_of(const void *address)
{
    return &buckets[(uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

ALWAYS_INLINE struct known_place *look_up(enum construct construct, const void *address)
{
    struct known_place *known = __atomic_load_n(bucket_of(address), __ATOMIC_ACQUIRE);

    while (known && (known->address != address || known->construct != construct))
        known = known->next_in_bucket;
    return known;
}

/* NULL when memory runs out. */
static struct known_place *add(enum construct construct, const void *address)
{
    struct known_place *known = calloc(1, sizeof *known);

    if (!known)
        return NULL;
    known->address = address;
    known->construct = construct;
    while (!__atomic_compare_exchange_n(bucket_of(address), &known->next_in_bucket, known, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return known;
}

/* A function that ends with a construct may jump to the runtime, and so give away the return
 * address of its own caller. NULL if that is not seen to be the case. */
static const void *function_that_jumped(const struct origin *origin, const struct loaded_file *file)
{
    const void *callee =
        origin->runtime_code ? loaded_file_callee(file, origin->return_address) : NULL;
    struct loaded_file owner = loaded_file_at(callee);

    return owner.path && !loaded_file_holds(&owner, origin->runtime_code) ? callee : NULL;
}

/* GCC gives a call of libgomp the line of whatever comes before it, so a body is the better place.
 * But in a stripped file, only the function that makes the call may have a name. */
static uint64_t location_of(const struct origin *origin, const struct loaded_file *file)
{
    uint64_t address = (uintptr_t)origin->body;

    if (origin->return_address && !is_our_code(origin->return_address) &&
        (!origin->body || loaded_file_is_stripped(file)))
        address =
            (uintptr_t)function_that_jumped(origin, file) ?: (uintptr_t)origin->return_address - 1;
    if (!address)
        return LOCATION_UNKNOWN;
    images_locate(&address, 1);
    return address;
}

struct inquiry {
    enum construct construct;
    const struct origin *origin;
    struct place place;
};

static void learn(void *context)
{
    struct inquiry *inquiry = context;
    const void *address = address_of(inquiry->origin);
    unsigned generation = __atomic_load_n(&binding_generation, __ATOMIC_ACQUIRE);
    struct loaded_file file = loaded_file_at(address);
    uint64_t location = location_of(inquiry->origin, &file);
    struct place *place = &inquiry->place;

    place->site = sites_id_of_call(descriptions[inquiry->construct].name, "openmp",
                                   descriptions[inquiry->construct].meaning, location, 0);
    if (inquiry->construct == CONSTRUCT_REGION)
        place->share_site = sites_id_of_call(share.name, "openmp", share.meaning, location, 0);
    place->runtime = binding_established(&file);

    struct known_place *known =
        look_up(inquiry->construct, address) ?: add(inquiry->construct, address);
    if (!known)
        return;
    __atomic_store_n(&known->place.site, place->site, __ATOMIC_RELAXED);
    __atomic_store_n(&known->place.share_site, place->share_site, __ATOMIC_RELAXED);
    __atomic_store_n(&known->place.runtime, place->runtime, __ATOMIC_RELEASE);
    __atomic_store_n(&known->chosen, NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&known->generation, generation, __ATOMIC_RELEASE);
}

static void choose(void *context)
{
    struct inquiry *inquiry = context;
    struct loaded_file file = loaded_file_at(address_of(inquiry->origin));

    inquiry->place.runtime = binding_choose(&file);
}

static __attribute__((noinline)) struct place inquire(stack_work *work, enum construct construct,
                                                      const struct origin *origin)
{
    struct inquiry inquiry = {.construct = construct, .origin = origin};
    int saved_errno = errno;

    call_on_own_stack(work, &inquiry);
    errno = saved_errno;
    return inquiry.place;
}

struct place place_of(enum construct construct, const struct origin *origin)
{
    const struct known_place *known = look_up(construct, address_of(origin));

    if (UNLIKELY(!known || __atomic_load_n(&known->generation, __ATOMIC_ACQUIRE) !=
                               __atomic_load_n(&binding_generation, __ATOMIC_RELAXED)))
        return inquire(learn, construct, origin);
    return (struct place){__atomic_load_n(&known->place.site, __ATOMIC_RELAXED),
                          __atomic_load_n(&known->place.share_site, __ATOMIC_RELAXED),
                          __atomic_load_n(&known->place.runtime, __ATOMIC_ACQUIRE)};
}

const struct runtime *place_choose_runtime(enum construct construct, const struct origin *origin)
{
    struct known_place *known = look_up(construct, address_of(origin));
    const struct runtime *chosen = known ? __atomic_load_n(&known->chosen, __ATOMIC_ACQUIRE) : NULL;

    if (chosen)
        return chosen;
    chosen = inquire(choose, construct, origin).runtime;
    if (known)
        __atomic_store_n(&known->chosen, chosen, __ATOMIC_RELEASE);
    return chosen;
}
