#include "sources/torch/operation_ends.h"

#include "base/hash.h"
#include "clock/clock.h"

#define WORK_FINISH "_ZN4c10d4Work6finishENSt15__exception_ptr13exception_ptrE"

/* C++ passes the exception_ptr by its address. */
typedef void finisher(void *work, void *exception);

static finisher finish;
__attribute__((visibility("default"), alias("finish")))
finisher exported_finish __asm__(WORK_FINISH);

static finisher *real_finish;
static struct recent_end {
    uint64_t address, ticks;
} recent_ends[1 << 14];

static struct recent_end *recent_end_of(uint64_t address)
{
    return &recent_ends[hash_add(0, address) % COUNT_OF(recent_ends)];
}

void operation_ends_prepare(void)
{
    if (!__atomic_load_n(&real_finish, __ATOMIC_ACQUIRE))
        __atomic_store_n(&real_finish, (finisher *)displaced_function(WORK_FINISH, finish),
                         __ATOMIC_RELEASE);
}

/* The time is there before the waiting thread is woken. */
static void finish(void *work, void *exception)
{
    struct recent_end *end = recent_end_of((uintptr_t)work);

    __atomic_store_n(&end->ticks, clock_ticks(), __ATOMIC_RELAXED);
    __atomic_store_n(&end->address, (uintptr_t)work, __ATOMIC_RELEASE);
    operation_ends_prepare();
    __atomic_load_n(&real_finish, __ATOMIC_ACQUIRE)(work, exception);
}

uint64_t operation_end_ticks(uint64_t address, uint64_t start_ticks)
{
    const struct recent_end *end = recent_end_of(address);
    uint64_t ticks = __atomic_load_n(&end->address, __ATOMIC_ACQUIRE) == address
                         ? __atomic_load_n(&end->ticks, __ATOMIC_RELAXED)
                         : 0;

    return ticks >= start_ticks ? ticks : 0;
}
