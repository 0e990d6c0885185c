/* Recording the entry to an MPI call, and its return. The entry is in the ring before the call can
 * block. */
#ifndef RANKWEAVE_MPI_CALLS_CALL_H
#define RANKWEAVE_MPI_CALLS_CALL_H

#include "mpi/calls/comms.h"
#include "record/call_state.h"
#include "record/ring.h"

#define UNKNOWN_BYTES INT64_C(-1)
#define NO_HANDLE ((uintptr_t)0)

/* From the return of MPI_Init until the gather. */
extern bool is_tracing;
extern bool threads_share_mpi;
extern uint32_t latest_serial;

ALWAYS_INLINE bool tracing(void)
{
    return __atomic_load_n(&is_tracing, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE bool call_claim(const void *frame)
{
    if (UNLIKELY((uintptr_t)frame < call_state.frame || !tracing()))
        return false;
    call_state.frame = (uintptr_t)frame;
    return true;
}

ALWAYS_INLINE uint32_t serial_now(void)
{
    return __atomic_load_n(&latest_serial, __ATOMIC_RELAXED);
}

/* Each of these is followed by one of the call_leave functions. A hidden call is recorded only if
 * it has a bearing on the order of messages. */
void call_enter(enum function function);
void call_enter_on(enum function function, uintptr_t comm, int peer);
void call_enter_lock(enum function function, MPI_Win window, int target, bool is_exclusive);
void call_enter_epoch(enum function function, MPI_Win window, MPI_Group partners);
struct known_comm *call_enter_collective(enum function function, enum call_role role,
                                         uintptr_t comm, int root);
struct known_comm *call_enter_neighbourhood(enum function function, enum call_role role,
                                            MPI_Comm comm);
void call_enter_ordered(enum function function, enum call_role role, uint64_t ticks);
void call_enter_ordered_on(enum function function, enum call_role role, uintptr_t comm,
                           uint64_t ticks);
void call_enter_control(int level);
/* For MPI_Init and MPI_Finalize, which claim no frame. */
void call_enter_lifetime(enum function function, const void *frame);
/* The MPI_Session_init that takes the place of MPI_Init. */
void call_enter_first_session(void);
void call_enter_message(enum function function, enum call_role role, MPI_Comm comm, int peer,
                        int tag, uint64_t ticks);
void call_enter_exchange(enum function function, MPI_Comm comm, int to, int send_tag, int from,
                         int receive_tag);

/* For the call that has just opened it. */
void call_name_file(uintptr_t handle, const char *name);

void call_note_handle(enum record_kind kind, uintptr_t handle);

/* All return `result`. */
int call_leave(int result);
int call_leave_at(int result, uint64_t ticks);
int call_leave_sized(int result, int64_t bytes, const MPI_Request *request);
int call_leave_started_exchange(int result, int64_t bytes, const MPI_Request *request);
int call_leave_fully(int result, int64_t bytes, uintptr_t handle, const MPI_Status *status);

void call_leave_by_exception(void);

/* Ends the call that owns the stack frame `*unwound`, if any, when an exception passes through. */
ALWAYS_INLINE void call_unwind(const void *const *unwound)
{
    if (!*unwound)
        return;
    /* A program that throws has an unwinder. Linking one would load it ahead of the program's own,
     * which may be newer. Said here, this reaches every unit of a link-time optimised build. */
    __asm__(".weak __gcc_personality_v0, _Unwind_Resume");
    if ((uintptr_t)*unwound == call_state.frame)
        call_leave_by_exception();
}

/* A receive that reports truncation has still taken its message. */
bool is_truncation(int result);

struct status_record status_summary(const MPI_Status *status, uint32_t flags);

#endif
