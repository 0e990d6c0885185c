#include "record/stacks.h"

#include "base/hash.h"
#include "base/notice.h"
#include "record/images.h"
#include "record/mixed_stack.h"
#include "record/python.h"
#include "record/spool.h"
#include "record/state.h"
#include "record/unwinder.h"

enum {
    BUCKET_COUNT = 1 << 17,
    /* The nodes from here on only end stacks that found no room. */
    FIRST_SPARE_NODE = STACK_NODE_LIMIT - STACK_NODE_LIMIT / 16
};

/* Lists are only ever added to, and by one store, so they can be read with no lock. */
static struct stack_node nodes[STACK_NODE_LIMIT];
static uint32_t next_in_bucket[STACK_NODE_LIMIT], buckets[BUCKET_COUNT];
static uint32_t last_node;

static uint32_t *bucket_of(uint32_t caller, uint64_t location)
{
    return &buckets[hash_add(caller * UINT64_C(0x100000001b3), location) % BUCKET_COUNT];
}

static uint32_t look_up(uint32_t caller, uint64_t location)
{
    uint32_t node = __atomic_load_n(bucket_of(caller, location), __ATOMIC_ACQUIRE);

    while (node && (nodes[node].location != location || nodes[node].caller != caller))
        node = next_in_bucket[node];
    return node;
}

static void define_from(uint32_t first)
{
    if (first <= last_node)
        spool_define(BLOCK_STACKS, &(struct stacks_block){first}, &nodes[first],
                     (last_node + 1 - first) * sizeof *nodes);
}

/* Other threads may use a node as soon as it is in its bucket, so it is in the spool before. */
static uint32_t add(uint32_t node, const uint64_t *locations, size_t count)
{
    uint32_t first = last_node + 1;

    while (count && last_node + 1 < STACK_NODE_LIMIT) {
        bool is_full = last_node + 1 >= FIRST_SPARE_NODE;
        uint64_t location = locations[--count];
        uint32_t known = look_up(node, location);

        if (!known && is_full) {
            known = look_up(node, location = LOCATION_UNKNOWN);
            count = 0;
        }
        if (!known) {
            nodes[last_node + 1] = (struct stack_node){location, node, 0};
            __atomic_store_n(&last_node, known = last_node + 1, __ATOMIC_RELAXED);
        }
        node = known;
    }
    if (session_is_recording())
        define_from(first);
    for (uint32_t added = first; added <= last_node; added++) {
        uint32_t *bucket = bucket_of(nodes[added].caller, nodes[added].location);

        next_in_bucket[added] = *bucket;
        __atomic_store_n(bucket, added, __ATOMIC_RELEASE);
    }
    if (first <= FIRST_SPARE_NODE && last_node >= FIRST_SPARE_NODE)
        notice("rank %d has recorded %d different frames of call stacks, which is the limit; new "
               "stacks now lose their inner frames",
               MAX(session_identity()->launcher.rank, 0), FIRST_SPARE_NODE);
    return node;
}

uint32_t stacks_intern_locations(const uint64_t *locations, size_t count)
{
    uint32_t node = 0, inner;

    if (session_is_locked_here)
        return 0;
    for (; count && (inner = look_up(node, locations[count - 1])); count--)
        node = inner;
    if (!count)
        return node;
    if (__atomic_load_n(&last_node, __ATOMIC_RELAXED) >= FIRST_SPARE_NODE &&
        (inner = look_up(node, LOCATION_UNKNOWN)))
        return inner;
    struct session_lock lock = session_lock();
    node = add(node, locations, count);
    session_unlock(lock);
    return node;
}

uint32_t stacks_intern(uint64_t *addresses, size_t count)
{
    count = MIN(count, STACK_DEPTH_LIMIT);
    images_locate(addresses, count);
    return stacks_intern_locations(addresses, count);
}

struct capture {
    uint64_t *addresses;
    uint64_t *bottoms; /* NULL if they are not wanted */
    size_t count;
};

static bool take_address(void *context, uint64_t address, const uint64_t *slot)
{
    struct capture *capture = context;

    if (capture->bottoms)
        capture->bottoms[capture->count] =
            slot || !capture->count ? (uintptr_t)slot : capture->bottoms[capture->count - 1];
    capture->addresses[capture->count++] = address;
    return capture->count < STACK_DEPTH_LIMIT;
}

static size_t capture_native(struct capture capture)
{
    unwinder_walk(take_address, &capture);
    images_locate(capture.addresses, capture.count);
    return capture.count;
}

/* Kept apart, since it needs more stack than a thread without Python may have. */
static __attribute__((noinline)) size_t capture_mixed(const struct cpython *python, uint64_t thread,
                                                      uint64_t locations[STACK_DEPTH_LIMIT])
{
    uint64_t natives[STACK_DEPTH_LIMIT], bottoms[STACK_DEPTH_LIMIT], evaluator = python_evaluator();
    struct cpython_frame frames[STACK_DEPTH_LIMIT];
    struct anchored_frame anchored[STACK_DEPTH_LIMIT];
    size_t count = cpython_walk(python, thread, frames, STACK_DEPTH_LIMIT);

    images_locate(&evaluator, 1);
    struct native_stack native = {natives, bottoms,
                                  capture_native((struct capture){natives, bottoms, 0}),
                                  location_image(evaluator)};
    for (size_t i = 0; i < count; i++)
        anchored[i] =
            (struct anchored_frame){python_locate_own_frame(python, &frames[i]), frames[i].anchor};
    return count ? mixed_stack_make(&native, anchored, count, locations, STACK_DEPTH_LIMIT) : 0;
}

size_t stacks_capture(uint64_t locations[STACK_DEPTH_LIMIT])
{
    struct cpython python;
    uint64_t thread = python_open(&python) ? python_own_thread() : 0;
    size_t count = thread ? capture_mixed(&python, thread, locations) : 0, kept = 0;

    if (!count)
        count = capture_native((struct capture){locations, NULL, 0});
    for (size_t i = 0; i < count; i++)
        if (!images_is_ours(locations[i]))
            locations[kept++] = locations[i];
    return kept;
}

static __attribute__((noinline)) uint32_t intern_own_stack(void)
{
    uint64_t locations[STACK_DEPTH_LIMIT];

    return stacks_intern_locations(locations, stacks_capture(locations));
}

uint32_t stacks_here(enum stack_kinds kind)
{
    return __atomic_load_n(&session_stack_kinds, __ATOMIC_RELAXED) & kind ? intern_own_stack() : 0;
}

void stacks_define_all(void)
{
    define_from(1);
}
