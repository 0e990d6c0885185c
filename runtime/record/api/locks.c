/* The public functions for locks. A wait is a span. A hold is an async span, since locks need not
 * be released in order, nor by the thread that obtained them. */
#include <rankweave.h>

#include "base/compiler.h"
#include "base/hash.h"
#include "record/api/note.h"

enum {
    SHARED_HOLD_LIMIT = 8
};

static FAST_THREAD_LOCAL struct {
    const void *awaited;
    bool is_waiting;
    unsigned shared_count;
    const void *shared[SHARED_HOLD_LIMIT];
} thread_locks;

static const char *name_or_default(const char *name)
{
    return name && *name ? name : "lock";
}

static void list_arguments(rankweave_arg args[2], char address[ADDRESS_TEXT_SIZE], const void *lock,
                           rankweave_lock_mode mode)
{
    args[0] = rankweave_string("address", address_text((uintptr_t)lock, address));
    args[1] = rankweave_bool("shared", mode == RANKWEAVE_LOCK_SHARED);
}

/* Each thread's shared hold is a span of its own. */
static uint64_t shared_hold_id(const void *lock)
{
    return hash_add((uintptr_t)&thread_locks, (uintptr_t)lock);
}

static void end_wait(const void *lock)
{
    if (thread_locks.is_waiting && thread_locks.awaited == lock) {
        thread_locks.is_waiting = false;
        rankweave_end();
    }
}

void rankweave_lock_wait(const char *name, const void *lock, rankweave_lock_mode mode)
{
    char address[ADDRESS_TEXT_SIZE];
    rankweave_arg args[2];

    if (!RANKWEAVE_PRIVATE_IS_ON)
        return;
    end_wait(thread_locks.awaited);
    thread_locks.awaited = lock;
    thread_locks.is_waiting = true;
    list_arguments(args, address, lock, mode);
    rankweave_begin_named(name_or_default(name), "lock_wait");
    rankweave_span_args(args, COUNT_OF(args));
}

void rankweave_lock_obtained(const char *name, const void *lock, rankweave_lock_mode mode)
{
    char address[ADDRESS_TEXT_SIZE];
    rankweave_arg args[2];
    uint64_t id = (uintptr_t)lock;

    end_wait(lock);
    if (!RANKWEAVE_PRIVATE_IS_ON)
        return;
    if (mode == RANKWEAVE_LOCK_SHARED && thread_locks.shared_count < SHARED_HOLD_LIMIT) {
        thread_locks.shared[thread_locks.shared_count++] = lock;
        id = shared_hold_id(lock);
    }
    list_arguments(args, address, lock, mode);
    rankweave_async_begin(name_or_default(name), "lock", id, args, COUNT_OF(args));
}

void rankweave_lock_gave_up(const char *name, const void *lock)
{
    rankweave_arg arg = rankweave_bool("gave_up", true);

    (void)name;
    if (thread_locks.is_waiting && thread_locks.awaited == lock)
        rankweave_span_args(&arg, 1);
    end_wait(lock);
}

void rankweave_lock_released(const char *name, const void *lock)
{
    uint64_t id = (uintptr_t)lock;

    for (unsigned i = thread_locks.shared_count; i--;) {
        if (thread_locks.shared[i] == lock) {
            thread_locks.shared[i] = thread_locks.shared[--thread_locks.shared_count];
            id = shared_hold_id(lock);
            break;
        }
    }
    rankweave_async_end(name_or_default(name), "lock", id, NULL, 0);
}
