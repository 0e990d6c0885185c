#include "mpi/calls/callers.h"

#include "mpi/calls/libraries.h"
#include "record/images.h"
#include "record/python.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "record/stacks.h"
#include "trace/model/names.h"

#include <string.h>
#include <sys/auxv.h>

enum {
    /* A frame may be smaller next time. There is always this much readable memory above it. */
    SAFE_STEP_WORDS = 256,
    UNSTEADY_STEP = 0,
    STEP_INTO_PYTHON = CALLER_IS_FURTHER - 1 /* the interpreter knows the caller */
};

struct caller_set caller_cache[FUNCTION_COUNT][1 << CALLER_SET_BITS];

static bool is_cached[FUNCTION_COUNT];

static void remember(enum function function, uint64_t address, uint64_t value)
{
    struct caller_set *set = caller_set_of(function, address);
    uint64_t newer = __atomic_load_n(&set->newer, __ATOMIC_RELAXED);

    if (caller_tag(address) >> (64 - CALLER_VALUE_BITS))
        return;
    __atomic_store_n(&is_cached[function], true, __ATOMIC_RELAXED);
    if (newer >> CALLER_VALUE_BITS != caller_tag(address))
        __atomic_store_n(&set->older, newer, __ATOMIC_RELAXED);
    __atomic_store_n(&set->newer, caller_tag(address) << CALLER_VALUE_BITS | value,
                     __ATOMIC_RELAXED);
}

void callers_forget(void)
{
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        if (!__atomic_load_n(&is_cached[function], __ATOMIC_RELAXED))
            continue;
        for (size_t i = 0; i < COUNT_OF(caller_cache[function]); i++) {
            __atomic_store_n(&caller_cache[function][i].newer, 0, __ATOMIC_RELAXED);
            __atomic_store_n(&caller_cache[function][i].older, 0, __ATOMIC_RELAXED);
        }
    }
}

static uint64_t location_of(uint64_t address)
{
    images_locate(&address, 1);
    return address;
}

/* Whether code only passes the call on: we, a binding, or another tool's library. */
static bool is_go_between(enum function function, uint64_t location)
{
    static const char *const libraries[] = {"libmpi.",       "libmpi_abi.", "libmpi_mpifh",
                                            "libmpi_usempi", "libmpi_cxx.", "libmpich",
                                            "libmpifort.",   "libmpicxx.",  "libfmpich."};
    const char *name = images_file_name(location);
    uint32_t image = location_image(location);

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return true;
    return images_is_ours(location) ||
           (image && earlier_functions[function] &&
            image == location_image(location_of((uintptr_t)earlier_functions[function])) &&
            image != location_image(location_of(getauxval(AT_ENTRY))));
}

/* With call stacks or a filter, this is asked at every call. */
struct meaning function_meaning(enum function function)
{
    static struct meaning known[FUNCTION_COUNT];
    struct meaning meaning;

    __atomic_load(&known[function], &meaning, __ATOMIC_RELAXED);
    if (!meaning.library) {
        meaning = meaning_of_mpi_function(function_names[function]);
        __atomic_store(&known[function], &meaning, __ATOMIC_RELAXED);
    }
    return meaning;
}

static uint32_t site_at(enum function function, uint64_t location, uint32_t stack)
{
    return sites_id_of_call(function_names[function], "mpi", function_meaning(function), location,
                            stack);
}

static bool is_passed_over(enum function function, uint64_t location)
{
    return libraries_hold(location) || is_go_between(function, location);
}

/* 0 if the thread is on no line of Python, as when mpi4py finalizes MPI at the exit. */
static uint32_t site_in_python(enum function function)
{
    uint64_t location = python_own_location();

    return location ? site_at(function, location, 0) : 0;
}

/* For a call that returns to `address`, beyond all go-betweens. */
static uint32_t settle_on(enum function function, uint64_t address, uint64_t location)
{
    struct cpython python;

    if (libraries_bind_python(location) && python_open(&python)) {
        remember(function, address, CALLER_IS_FURTHER | STEP_INTO_PYTHON);
        return site_in_python(function) ?: site_at(function, location, 0);
    }
    uint32_t site = site_at(function, location, 0);
    remember(function, address, site);
    return site;
}

struct climb {
    enum function function;
    const uint64_t *first_slot;
    bool has_begun;
    uint64_t address; /* that a go-between will be returned to, and where that is kept */
    const uint64_t *slot;
    uint32_t site;
};

/* A frame whose size has been seen to vary is unwound every time. */
static void remember_step(const struct climb *climb, const uint64_t *slot)
{
    uint64_t words = slot && climb->slot ? (uint64_t)(slot - climb->slot) : UNSTEADY_STEP;
    uint64_t known = caller_entry(climb->function, climb->address);

    if (words >= STEP_INTO_PYTHON || (known && known % CALLER_IS_FURTHER != words))
        words = UNSTEADY_STEP;
    remember(climb->function, climb->address, CALLER_IS_FURTHER | words);
}

/* Notes the part of the thread's stack that the unwinder has been through; longer steps stay within
 * it. A part that does not touch the known one may be of another stack, such as a coroutine's. */
static void note_climbed(const uint64_t *from, const uint64_t *to)
{
    uintptr_t low = (uintptr_t)from, high = (uintptr_t)to;
    bool touches = low <= climbed.high && high >= climbed.low;

    climbed.low = touches ? MIN(climbed.low, low) : low;
    climbed.high = touches ? MAX(climbed.high, high) : high;
}

static bool may_step(const uint64_t *at, uint64_t words)
{
    return LIKELY(words <= SAFE_STEP_WORDS) ||
           ((uintptr_t)at >= climbed.low && (uintptr_t)at + words * sizeof *at <= climbed.high);
}

static bool climb_past_go_betweens(void *context, uint64_t address, const uint64_t *slot)
{
    struct climb *climb = context;

    if (!climb->has_begun && address + 1 != return_address_in(climb->first_slot))
        return true;
    if (climb->has_begun)
        remember_step(climb, slot && return_address_in(slot) == address + 1 ? slot : NULL);
    if (climb->has_begun && slot && climb->slot && slot > climb->slot)
        note_climbed(climb->slot, slot);
    climb->slot = climb->has_begun ? slot : climb->first_slot;
    climb->has_begun = true;
    climb->address = address + 1;
    uint64_t location = location_of(address);
    if (is_passed_over(climb->function, location))
        return true;
    climb->site = settle_on(climb->function, climb->address, location);
    return false;
}

static uint32_t site_with_stack(enum function function, bool has_location)
{
    uint64_t locations[STACK_DEPTH_LIMIT];
    size_t count = stacks_capture(locations), first = 0;

    while (first < count && is_go_between(function, locations[first]))
        first++;
    if (first == count)
        return 0;
    size_t own = first;
    while (own < count && is_passed_over(function, locations[own]))
        own++;
    size_t caller = own = own < count ? own : first;
    while (caller < count && libraries_bind_python(locations[caller]))
        caller++;
    /* The stack keeps the frames of a library, but not those of mpi4py. */
    if (caller < count && location_image(locations[caller]) == IMAGE_OF_PYTHON) {
        first = own == first ? caller : first;
        own = caller;
    }
    return site_at(function, has_location ? locations[own] : LOCATION_UNKNOWN,
                   stacks_intern_locations(locations + first, count - first));
}

static __attribute__((noinline)) uint32_t learn(enum function function, const uint64_t *slot)
{
    const struct settings *settings = &session_identity()->settings;
    struct climb climb = {.function = function, .first_slot = slot};
    uint64_t address = return_address_in(slot);

    if (settings->stacks & STACKS_OF_MPI &&
        (climb.site = site_with_stack(function, !settings->no_call_sites)))
        return climb.site;
    uint64_t location = settings->no_call_sites ? LOCATION_UNKNOWN : location_of(address - 1);
    if (location != LOCATION_UNKNOWN && is_passed_over(function, location))
        unwinder_walk(climb_past_go_betweens, &climb);
    return climb.site ?: settle_on(function, address, location);
}

uint32_t callers_find(enum function function, const uint64_t *slot)
{
    uint64_t entry, value;

    for (const uint64_t *at = slot; (entry = caller_entry(function, return_address_in(at)));
         at += value) {
        value = entry % CALLER_IS_FURTHER;
        if (!(entry & CALLER_IS_FURTHER))
            return (uint32_t)value;
        if (value == STEP_INTO_PYTHON)
            return site_in_python(function) ?: learn(function, slot);
        if (value == UNSTEADY_STEP || !may_step(at, value))
            break;
    }
    return learn(function, slot);
}
