#include "mpi/calls/call.h"

#include "mpi/calls/call_records.h"
#include "mpi/calls/partners.h"
#include "record/file_names.h"
#include "record/images.h"
#include "record/sites.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool is_tracing;
bool threads_share_mpi;
uint32_t latest_serial;

ALWAYS_INLINE void enter_if_shown(enum function function, enum call_role role,
                                  struct enter_record record, uint32_t words)
{
    uint32_t site = caller_site(function, call_state.frame);

    if (site == HIDDEN_SITE)
        call_state.is_recorded = false;
    else
        enter(stretch_end_now(), site, role, record, words);
}

void call_enter(enum function function)
{
    enter_if_shown(function, ROLE_PLAIN, (struct enter_record){0}, 1);
}

static struct enter_record record_on(uintptr_t comm, int peer, int32_t tag)
{
    return (struct enter_record){
        .comm = comm_find(comm)->index, .peer = portable_peer(peer), .tag = tag};
}

void call_enter_on(enum function function, uintptr_t comm, int peer)
{
    enter_if_shown(function, ROLE_PLAIN, record_on(comm, peer, TAG_ANY), 3);
}

void call_enter_lock(enum function function, MPI_Win window, int target, bool is_exclusive)
{
    enter_if_shown(function, ROLE_PLAIN,
                   record_on((uintptr_t)window, target, is_exclusive ? LOCK_IS_EXCLUSIVE : 0), 4);
}

void call_enter_epoch(enum function function, MPI_Win window, MPI_Group partners)
{
    struct enter_record record = record_on((uintptr_t)window, MPI_PROC_NULL, TAG_ANY);

    record.partners = record.comm ? partners_in_group(partners) : 0;
    enter_if_shown(function, ROLE_PLAIN, record, 5);
}

ALWAYS_INLINE struct enter_record next_collective(struct known_comm *on, int root)
{
    return (struct enter_record){.comm = on->index,
                                 .peer = portable_peer(root),
                                 .tag = on->index ? (int32_t)(on->collectives++ & INT32_MAX) : 0};
}

struct known_comm *call_enter_collective(enum function function, enum call_role role,
                                         uintptr_t comm, int root)
{
    struct known_comm *on = comm_find(comm);

    /* Members of an intercommunicator wait only for the other side. */
    if (role == ROLE_BARRIER && on->remote_group.size)
        role = ROLE_COLLECTIVE;
    enter_if_shown(function, role, next_collective(on, root), 4);
    return on;
}

struct known_comm *call_enter_neighbourhood(enum function function, enum call_role role,
                                            MPI_Comm comm)
{
    struct known_comm *on = comm_find((uintptr_t)comm);
    struct enter_record record = next_collective(on, MPI_PROC_NULL);

    record.partners = partners_in_topology(on, comm);
    enter_if_shown(function, role, record, 5);
    return on;
}

void call_enter_ordered(enum function function, enum call_role role, uint64_t ticks)
{
    enter(ticks, caller_site(function, call_state.frame), role, (struct enter_record){0}, 1);
}

void call_enter_ordered_on(enum function function, enum call_role role, uintptr_t comm,
                           uint64_t ticks)
{
    enter(ticks, caller_site(function, call_state.frame), role,
          record_on(comm, MPI_PROC_NULL, TAG_ANY), 2);
}

/* No filter hides a pause: the time in it would look like work. */
void call_enter_control(int level)
{
    uint32_t site = level == 0 || level == 1
                        ? shown_caller_site(FUNCTION_MPI_Pcontrol, call_state.frame)
                        : caller_site(FUNCTION_MPI_Pcontrol, call_state.frame);
    struct enter_record record = {.peer = PEER_NONE, .tag = portable_tag(level)};

    enter(stretch_end_now(), site, ROLE_PLAIN, record, 4);
}

void call_enter_lifetime(enum function function, const void *frame)
{
    uint32_t site = caller_site(function, (uintptr_t)frame);

    enter(stretch_end_now(), site, ROLE_LIFETIME, (struct enter_record){0}, 1);
}

void call_enter_first_session(void)
{
    uint32_t site = sites_id_of_call(function_names[FUNCTION_MPI_Session_init], "mpi",
                                     function_meaning(FUNCTION_MPI_Init), LOCATION_UNKNOWN, 0);

    enter(stretch_end_now(), site, ROLE_LIFETIME, (struct enter_record){0}, 1);
}

void call_enter_message(enum function function, enum call_role role, MPI_Comm comm, int peer,
                        int tag, uint64_t ticks)
{
    enter_message(function, role, comm, peer, tag, ticks, call_state.frame);
}

void call_enter_exchange(enum function function, MPI_Comm comm, int to, int send_tag, int from,
                         int receive_tag)
{
    struct enter_record record = {.comm = comm_find((uintptr_t)comm)->index,
                                  .peer = portable_peer(to),
                                  .tag = portable_tag(send_tag),
                                  .source = portable_peer(from),
                                  .source_tag = portable_tag(receive_tag)};

    enter(stretch_end_now(), caller_site(function, call_state.frame), ROLE_EXCHANGE, record,
          WORDS_OF(record));
}

/* A name may start with its file system, as in "lustre:out.dat". */
void call_name_file(uintptr_t handle, const char *name)
{
    uint32_t comm = comm_find(handle)->index;
    int saved_errno = errno;

    if (!comm)
        return;
    const char *colon = strchr(name, ':');
    char *path = realpath(name, NULL) ?: colon ? realpath(colon + 1, NULL) : NULL;

    file_names_define_for_comm(comm, path ?: name);
    free(path);
    if (call_state.is_recorded)
        ring_append(thread_ring->chunk.last_ticks, RECORD_FILE_OPENED, &comm, 1);
    errno = saved_errno;
}

void call_note_handle(enum record_kind kind, uintptr_t handle)
{
    struct handle_record record = {wide_from(handle), serial_now()};

    ring_append(thread_ring->chunk.last_ticks, kind, &record, WORDS_OF(record));
}

bool is_truncation(int result)
{
    int class = MPI_SUCCESS;

    REAL(Error_class)(result, &class);
    return class == MPI_ERR_TRUNCATE;
}

struct status_record status_summary(const MPI_Status *status, uint32_t flags)
{
    return summarise(status, flags, true);
}

int call_leave_at(int result, uint64_t ticks)
{
    if (result != MPI_SUCCESS)
        return leave(result, ticks, RECORD_FAIL, &result, 1);
    return leave(result, ticks, RECORD_LEAVE, NULL, 0);
}

int call_leave(int result)
{
    if (call_state.is_recorded)
        return call_leave_at(result, clock_ticks());
    hidden_call_end();
    call_state.frame = 0;
    return result;
}

/* A poll has no entry yet. Its failure record is then ignored, like any that ends no call. */
void call_leave_by_exception(void)
{
    call_leave(MPI_ERR_UNKNOWN);
    call_state.constructing = NULL;
}

int call_leave_sized(int result, int64_t bytes, const MPI_Request *request)
{
    return leave_sized(result, bytes, request);
}

int call_leave_started_exchange(int result, int64_t bytes, const MPI_Request *request)
{
    if (UNLIKELY(result != MPI_SUCCESS))
        return call_leave(result);
    struct leave_record record = {.bytes = wide_from((uint64_t)bytes),
                                  .created = new_handle((uintptr_t)*request)};
#ifdef MPICH_NUMVERSION
    /* MPICH 4.0 completes it with the status of some earlier request. */
    record.status.bytes_high_and_flags = STATUS_NEVER_FILLED << 24;
#endif
    return leave(result, clock_ticks(), RECORD_LEAVE, &record, LEAVE_WITH_ALL);
}

int call_leave_fully(int result, int64_t bytes, uintptr_t handle, const MPI_Status *status)
{
    struct leave_record record = {.bytes = wide_from((uint64_t)bytes)};

    if (UNLIKELY(result != MPI_SUCCESS && !is_truncation(result)))
        return call_leave(result);
    if (handle != NO_HANDLE)
        record.created = new_handle(handle);
    if (status)
        record.status = summarise(status, 0, false);
    return leave(result, clock_ticks(), RECORD_LEAVE, &record, LEAVE_WITH_ALL);
}
