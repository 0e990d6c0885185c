/* The bodies of wrappers, which the rows of functions.h pick from. They run inside
 * wrapper_template.h, which defines:
 *
 *   function   the wrapped function's number
 *   CALL       the call to MPI
 *   PASS       the same call, for when it is not recorded
 *   full_path  NULL, except in the quick version of a poll
 *   FORM       BLOCKING, NONBLOCKING or PERSISTENT
 *   REQUEST    the last argument if that is a request, else NULL
 *   STATUS     the last argument if that is a status, else a dummy; it may be assigned
 *
 * Size expressions are evaluated after the call has accepted their arguments. But where threads
 * share MPI, another one may free a datatype during the call, so they are evaluated before it. */
#ifndef RANKWEAVE_MPI_WRAPPERS_SHAPES_H
#define RANKWEAVE_MPI_WRAPPERS_SHAPES_H

#include "base/hash.h"
#include "mpi/calls/call_records.h"
#include "mpi/calls/completion.h"
#include "mpi/calls/partners.h"
#include "mpi/calls/polls.h"
#include "mpi/calls/sessions.h"
#include "mpi/calls/sizes.h"
#include "mpi/calls/unseen.h"
#include "mpi/calls/visibility.h"
#include "mpi/job/lifecycle.h"
#include "mpi/job/resync.h"
#include "mpi/job/sessions_job.h"

enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT
};

#define NO_REQUEST ((MPI_Request *)NULL)
#define NO_MESSAGE ((MPI_Message *)NULL)

#define BYTES(count, type) buffer_bytes(count, type)
#define SUM(counts, length, type) summed_bytes(counts, sizeof *(counts), length, type)
#define MIXED_SUM(counts, length, types) mixed_bytes(counts, sizeof *(counts), length, types)
#define IN_PLACE(buffer) ((buffer) == MPI_IN_PLACE)
#define IS_ROOT(root) ((root) == MPI_ROOT || (!on->remote_group.size && (root) == on->rank))
#define MEASURE_IF_SHARED(bytes) \
    const int64_t early_bytes = UNLIKELY(threads_share_mpi) ? (bytes) : UNKNOWN_BYTES
#define IF_SUCCESSFUL(bytes)                           \
    (UNLIKELY(returned != MPI_SUCCESS) ? UNKNOWN_BYTES \
     : UNLIKELY(threads_share_mpi)     ? early_bytes   \
                                       : (bytes))

#define HANDLE_AT(pointer) handle_at(pointer, sizeof *(pointer))

/* Handles are pointers in some MPIs and ints in others. */
ALWAYS_INLINE uintptr_t handle_at(const void *pointer, size_t size)
{
    if (!pointer)
        return NO_HANDLE;
    return size == sizeof(int) ? (uintptr_t) * (const int *)pointer
                               : (uintptr_t) * (void *const *)pointer;
}

#define CLAIM call_claim(__builtin_frame_address(0))

#define ONLY_IF_OUTERMOST \
    if (UNLIKELY(!CLAIM)) \
    return PASS

#define ENSURE_STATUS                \
    MPI_Status own_status;           \
    if (STATUS == MPI_STATUS_IGNORE) \
    STATUS = &own_status

#define TIMED             \
    ONLY_IF_OUTERMOST;    \
    call_enter(function); \
    return call_leave(CALL)

#define CALL_AND_LEAVE_SIZED(bytes) \
    MEASURE_IF_SHARED(bytes);       \
    int returned = CALL;            \
    return call_leave_sized(returned, IF_SUCCESSFUL(bytes), REQUEST)

/* Start and end. */

#define INIT                                                         \
    if (!lifecycle_enter_init(function, __builtin_frame_address(0))) \
        return PASS;                                                 \
    return lifecycle_leave_init(PASS)

#define FINALIZE                                          \
    lifecycle_enter_finalize(__builtin_frame_address(0)); \
    return lifecycle_leave_finalize(PASS)

/* A thread may open or end one while another is still starting the job, and we trace nothing. */
#define START_SESSION(made)                          \
    if (sessions_job_enter_start())                  \
        return sessions_job_leave_start(PASS, made); \
    bool is_outermost = CLAIM;                       \
    if (is_outermost)                                \
        call_enter(function);                        \
    int returned = CALL;                             \
    if (returned == MPI_SUCCESS)                     \
        sessions_add(*(made));                       \
    return is_outermost ? call_leave(returned) : returned

#define END_SESSION(session)             \
    sessions_forget(HANDLE_AT(session)); \
    TIMED

#define CONTROL(level)                                 \
    if (tracing() && ((level) == 0 || (level) == 1)) { \
        polls_count_hidden();                          \
        visibility_set_paused((level) == 0);           \
    }                                                  \
    ONLY_IF_OUTERMOST;                                 \
    call_enter_control(level);                         \
    return call_leave(CALL)

/* Messages. */

#define ONLY_IF_OUTERMOST_MESSAGE \
    if (UNLIKELY(!CLAIM))         \
    return unseen_count_message(entry, __builtin_return_address(0)), PASS

#define ENTER_MESSAGE(role, comm, peer, tag)                          \
    enter_message(function, role, comm, peer, tag, stretch_end_now(), \
                  (uintptr_t)__builtin_frame_address(0))

#define SEND(kind, bytes, to, tag, comm)                                               \
    ONLY_IF_OUTERMOST_MESSAGE;                                                         \
    ENTER_MESSAGE(FORM == PERSISTENT ? ROLE_##kind##_PLAN : ROLE_SEND, comm, to, tag); \
    MEASURE_IF_SHARED(bytes);                                                          \
    int returned = CALL;                                                               \
    return leave_sized(returned, IF_SUCCESSFUL(bytes), REQUEST)

#define RECEIVE(kind, bytes, from, tag, comm)                                               \
    ONLY_IF_OUTERMOST_MESSAGE;                                                              \
    ENTER_MESSAGE(FORM == PERSISTENT ? ROLE_##kind##_PLAN : ROLE_RECEIVE, comm, from, tag); \
    ENSURE_STATUS;                                                                          \
    MEASURE_IF_SHARED(FORM == BLOCKING ? 0 : (bytes));                                      \
    int returned = CALL;                                                                    \
    return FORM == BLOCKING ? leave_received(returned, STATUS)                              \
                            : leave_sized(returned, IF_SUCCESSFUL(bytes), REQUEST)

#define EXCHANGE(bytes, to, send_tag, from, receive_tag, comm)                      \
    ONLY_IF_OUTERMOST_MESSAGE;                                                      \
    call_enter_exchange(function, comm, to, send_tag, from, receive_tag);           \
    ENSURE_STATUS;                                                                  \
    MEASURE_IF_SHARED(bytes);                                                       \
    int returned = CALL;                                                            \
    if (FORM == BLOCKING)                                                           \
        return call_leave_fully(returned, IF_SUCCESSFUL(bytes), NO_HANDLE, STATUS); \
    return call_leave_started_exchange(returned, IF_SUCCESSFUL(bytes), REQUEST)

#define ENTER_PROBE(from, tag, comm, message, ticks) \
    call_enter_message(function, (message) ? ROLE_MATCH : ROLE_PROBE, comm, from, tag, ticks)

#define PROBE(from, tag, comm, message)                       \
    ONLY_IF_OUTERMOST;                                        \
    ENTER_PROBE(from, tag, comm, message, stretch_end_now()); \
    ENSURE_STATUS;                                            \
    int returned = CALL;                                      \
    return call_leave_fully(returned, UNKNOWN_BYTES, HANDLE_AT(message), STATUS)

#define COLLECT(bytes, message)                                    \
    ONLY_IF_OUTERMOST;                                             \
    call_enter_ordered(function, ROLE_COLLECT, stretch_end_now()); \
    call_note_handle(RECORD_START, HANDLE_AT(message));            \
    ENSURE_STATUS;                                                 \
    if (FORM == BLOCKING)                                          \
        return leave_received(CALL, STATUS);                       \
    CALL_AND_LEAVE_SIZED(bytes)

#define TOUCH(kind, count, requests)                             \
    ONLY_IF_OUTERMOST;                                           \
    call_enter_ordered(function, ROLE_PLAIN, stretch_end_now()); \
    for (int i = 0; (requests) && i < (count); i++)              \
        call_note_handle(kind, (uintptr_t)(requests)[i]);        \
    return call_leave(CALL)

/* Completion. */

#define ALL ((struct selection){NULL, NULL, 0})
#define PEEK ((struct selection){NULL, NULL, STATUS_KEEPS_HANDLE})
#define ANY(index) ((struct selection){NULL, index, 0})
#define PEEK_ANY(index) ((struct selection){NULL, index, STATUS_KEEPS_HANDLE})
#define SOME(count, indices) ((struct selection){count, indices, 0})
#define PEEK_SOME(count, indices) ((struct selection){count, indices, STATUS_KEEPS_HANDLE})

/* MPI_STATUSES_IGNORE has the value of MPI_STATUS_IGNORE in every MPI that we know. */
#define SAVE_REQUESTS(count, requests)                                   \
    struct completion_room room;                                         \
    struct saved_requests saved = save_requests(&room, count, requests); \
    if (STATUS == MPI_STATUS_IGNORE && saved.handles)                    \
    STATUS = saved.spare_statuses

#define WAIT(length, requests, selection)                       \
    ONLY_IF_OUTERMOST;                                          \
    call_enter_ordered(function, ROLE_WAIT, stretch_end_now()); \
    SAVE_REQUESTS(length, requests);                            \
    note_awaited(saved, selection);                             \
    return call_leave_completed(CALL, saved, STATUS, selection)

#define POLL_FAILS(flag) LIKELY((returned = CALL) == MPI_SUCCESS && !*(flag))

#define CLAIM_POLL(kind, is_simple)                                                      \
    if (full_path &&                                                                     \
        UNLIKELY(!(is_simple) || !poll_claim_untimed(kind, __builtin_frame_address(0)))) \
        return full_path(WORD_ARGUMENTS);                                                \
    if (!full_path && !CLAIM)                                                            \
    return PASS

/* Goes on with `start_ticks` 0 if the call was not timed. */
#define CALL_AND_RETURN_IF_FAILED(kind, flag, polled)         \
    uint64_t start_ticks = 0;                                 \
    int returned;                                             \
    if (full_path || poll_count_untimed(kind)) {              \
        if (POLL_FAILS(flag)) {                               \
            call_state.frame = 0;                             \
            return MPI_SUCCESS;                               \
        }                                                     \
    } else {                                                  \
        if (poll_run_goes_on() && poll_run.records[kind])     \
            poll_note_polled(kind, polled);                   \
        start_ticks = poll_start_ticks();                     \
        if (POLL_FAILS(flag)) {                               \
            poll_record_failure(function, kind, start_ticks); \
            return MPI_SUCCESS;                               \
        }                                                     \
    }                                                         \
    (void)0

#define POLL(kind, flag, window)                                               \
    CLAIM_POLL(kind, true);                                                    \
    CALL_AND_RETURN_IF_FAILED(kind, flag, polled_window((uintptr_t)(window))); \
    return call_leave(poll_enter_late(returned, function, kind, (uintptr_t)(window), start_ticks))

#define TEST(kind, count, requests, flag, selection)                              \
    CLAIM_POLL(kind, fits_on_stack(count, requests));                             \
    SAVE_REQUESTS(count, requests);                                               \
    CALL_AND_RETURN_IF_FAILED(kind, flag, polled_requests(saved));                \
    returned = poll_enter_late(returned, function, kind, NO_HANDLE, start_ticks); \
    return call_leave_completed(returned, saved, STATUS, selection)

#define POLL_PROBE(kind, from, tag, comm, flag, message)                    \
    CLAIM_POLL(kind, true);                                                 \
    ENSURE_STATUS;                                                          \
    CALL_AND_RETURN_IF_FAILED(kind, flag, polled_message(comm, from, tag)); \
    ENTER_PROBE(from, tag, comm, message, poll_succeed(kind, start_ticks)); \
    return call_leave_fully(returned, UNKNOWN_BYTES, HANDLE_AT(message), STATUS)

/* Collectives. `on` is what we know of the communicator. */

#define ROLE_OF_FORM(role) (FORM == PERSISTENT ? ROLE_COLLECTIVE_PLAN : (role))
#define ENTER_COLLECTIVE(comm, role, root) \
    call_enter_collective(function, ROLE_OF_FORM(role), (uintptr_t)(comm), root)

#define COLLECTIVE(entered, bytes)                          \
    const struct known_comm *on = entered;                  \
    MEASURE_IF_SHARED(on->index ? (bytes) : UNKNOWN_BYTES); \
    returned = CALL;                                        \
    call_leave_sized(returned, on->index ? IF_SUCCESSFUL(bytes) : UNKNOWN_BYTES, REQUEST)

#define UNSYNCHRONISED(entered, bytes) \
    ONLY_IF_OUTERMOST;                 \
    int returned;                      \
    COLLECTIVE(entered, bytes);        \
    return returned

#define UNROOTED(comm, bytes) \
    UNSYNCHRONISED(ENTER_COLLECTIVE(comm, ROLE_COLLECTIVE, MPI_PROC_NULL), bytes)
#define ROOTED(comm, root, bytes)                                 \
    UNSYNCHRONISED(ENTER_COLLECTIVE(comm, ROLE_COLLECTIVE, root), \
                   (root) == MPI_PROC_NULL ? 0 : (bytes))
#define NEIGHBOURS(comm, bytes) \
    UNSYNCHRONISED(call_enter_neighbourhood(function, ROLE_OF_FORM(ROLE_COLLECTIVE), comm), bytes)

/* Nested calls count towards a re-sync too, since every rank must count the same calls. */
#define EVERYONE_WAITS(comm, does_wait, bytes)                                                   \
    uint64_t count_before = resync_count();                                                      \
    int returned;                                                                                \
    if (LIKELY(CLAIM)) {                                                                         \
        COLLECTIVE(                                                                              \
            ENTER_COLLECTIVE(comm, (does_wait) ? ROLE_BARRIER : ROLE_COLLECTIVE, MPI_PROC_NULL), \
            bytes);                                                                              \
    } else {                                                                                     \
        returned = PASS;                                                                         \
    }                                                                                            \
    if (count_before && FORM == BLOCKING && (comm) == MPI_COMM_WORLD && (does_wait) &&           \
        returned == MPI_SUCCESS)                                                                 \
        resync_after_collective(count_before);                                                   \
    return returned

/* Communicators, windows and files. Callbacks and MPI itself make them too, so they are followed at
 * any depth. Another tool shows us the same call twice; the place of its result gives that away. */

#define ENTER_ON(handle) call_enter_on(function, (uintptr_t)(handle), MPI_PROC_NULL)
#define ENTER_JOINTLY(handle) ENTER_COLLECTIVE(handle, ROLE_COLLECTIVE, MPI_PROC_NULL)

#define ANY_DEPTH(enter, then)   \
    if (!tracing())              \
        return PASS;             \
    bool is_outermost = CLAIM;   \
    if (is_outermost)            \
        (enter);                 \
    int returned = CALL;         \
    if (returned == MPI_SUCCESS) \
        (then);                  \
    (void)(is_outermost && call_leave(returned))

#define RENAME(handle, name)                                               \
    ANY_DEPTH(ENTER_ON(handle), comm_set_name((uintptr_t)(handle), name)); \
    return returned

#define ONCE(comm, made, then)                                                         \
    const void *outer = call_state.constructing;                                       \
    if (!tracing() ||                                                                  \
        (outer == (made) && (uintptr_t)__builtin_frame_address(0) < call_state.frame)) \
        return PASS;                                                                   \
    call_state.constructing = (made);                                                  \
    ANY_DEPTH(ENTER_JOINTLY(comm), then);                                              \
    call_state.constructing = outer;                                                   \
    return returned

#define CONSTRUCT(comm, made, add) ONCE(comm, made, add(comm, *(made)))
#define CONNECT(made, tag) ONCE(NO_HANDLE, made, comm_add_connected(*(made), tag))
#define SPAWN(comm, root, made) \
    ONCE(NO_HANDLE, made,       \
         (comm_add_connected(*(made), 0), unseen_count_spawned(comm, root, *(made))))

#define MAKE_WINDOW(comm, made) \
    ONCE(comm, made, comm_add_window_or_file(comm, (uintptr_t) * (made), COMM_OF_WINDOW))
#define OPEN_FILE(comm, name, made)                                      \
    ONCE(comm, made,                                                     \
         (comm_add_window_or_file(comm, OF_FILE(*(made)), COMM_OF_FILE), \
          call_name_file(OF_FILE(*(made)), name)))
#define OF_FILE(file) handle_of_file((uintptr_t)(file))

/* We forget it first: once it is free, another thread may be given the same handle. */
#define FREE(enter, forget)    \
    if (!tracing())            \
        return PASS;           \
    bool is_outermost = CLAIM; \
    if (is_outermost)          \
        (enter);               \
    (forget);                  \
    return is_outermost ? call_leave(CALL) : CALL

#define DESTROY(handle) FREE(ENTER_ON(handle), comm_forget(handle))
#define DESTROY_JOINTLY(handle) FREE(ENTER_JOINTLY(handle), comm_forget(handle))
#define DESTROY_GROUP(handle) FREE(call_enter(function), partners_forget_group(handle))

/* Calls on windows and files. None of them orders clocks: MPI lets even a fence return early. */

#define SIZED(enter, bytes) \
    ONLY_IF_OUTERMOST;      \
    (enter);                \
    CALL_AND_LEAVE_SIZED(bytes)

#define ONE_SIDED(window, target, bytes) \
    SIZED(call_enter_on(function, (uintptr_t)(window), target), bytes)
#define ON_WINDOW(window) SIZED(ENTER_ON(window), UNKNOWN_BYTES)
#define FENCE(window) SIZED(ENTER_JOINTLY(window), UNKNOWN_BYTES)
#define EPOCH(window, group) SIZED(call_enter_epoch(function, window, group), UNKNOWN_BYTES)
#define LOCK(window, target, is_exclusive) \
    SIZED(call_enter_lock(function, window, target, is_exclusive), UNKNOWN_BYTES)
#define ON_FILE(file, bytes) SIZED(ENTER_ON(OF_FILE(file)), bytes)
#define JOINTLY_ON_FILE(file, bytes) SIZED(ENTER_JOINTLY(OF_FILE(file)), bytes)

#endif
