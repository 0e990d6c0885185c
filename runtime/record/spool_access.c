#include "record/spool_access.h"

#include "base/files.h"
#include "clock/clock.h"
#include "record/spool.h"

static uint32_t generation_with_unordered_events;
static int64_t steady_time_due_ns;

bool session_has_unordered_events(void)
{
    return __atomic_load_n(&generation_with_unordered_events, __ATOMIC_RELAXED) ==
           session_generation_now();
}

/* CLOCK_MONOTONIC is steered, so its relation to the ticks is renewed: once a second, and after
 * the first 17 minutes ever more rarely. */
void session_expect_unordered_events(bool has_given_times)
{
    int64_t now_ns = has_given_times ? clock_steady_ns() : INT64_MIN;
    bool is_due = now_ns > __atomic_load_n(&steady_time_due_ns, __ATOMIC_RELAXED);

    if (!is_due && session_has_unordered_events())
        return;
    struct session_lock lock = session_lock();
    if (session_is_recording() && !session_has_unordered_events()) {
        spool_set_property("loose", "1");
        __atomic_store_n(&generation_with_unordered_events, session_generation, __ATOMIC_RELAXED);
    }
    if (session_is_recording() && is_due) {
        spool_relate_steady_time();
        __atomic_store_n(&steady_time_due_ns,
                         now_ns + MAX((now_ns - session_identity()->start_ns) / 1024, 1000000000),
                         __ATOMIC_RELAXED);
    }
    session_unlock(lock);
}

void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    struct session_lock lock = session_lock();

    if (session_state == SESSION_RECORDING)
        spool_define(type, head, tail, tail_size);
    session_unlock(lock);
}

bool session_define_if_room(enum block_type type, const void *payload, size_t size)
{
    struct session_lock lock = session_lock();
    bool has_room = session_is_recording() && spool_has_room(size);

    if (has_room)
        spool_define(type, NULL, payload, size);
    session_unlock(lock);
    return has_room;
}

void session_note_failure(void)
{
    struct session_lock lock = session_lock();

    if (spool_descriptor() >= 0 && spool_set_property("exited", "1"))
        spool_set_property("finished", "0");
    session_unlock(lock);
}

uint32_t session_number_group(void)
{
    static uint32_t count;

    return __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

uint32_t session_number_comm(void)
{
    static uint32_t count;

    return __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

void session_spool_path(char path[PATH_MAX])
{
    struct session_lock lock = session_lock();

    path_format(path, "%s", spool_path());
    session_unlock(lock);
}

void session_spool_folder(char folder[PATH_MAX])
{
    session_spool_path(folder);
    path_to_parent(folder);
}

uint64_t session_spool_size(void)
{
    struct session_lock lock = session_lock();
    uint64_t size = spool_size();

    session_unlock(lock);
    return size;
}

void session_delete_spool(void)
{
    struct session_lock lock = session_lock();

    spool_delete(session_identity());
    session_unlock(lock);
}
