/* Makes the records of a call. call.c has these as functions. Sends and receives inline them, since
 * their time adds to the latency of every message. */
#ifndef RANKWEAVE_MPI_CALLS_CALL_RECORDS_H
#define RANKWEAVE_MPI_CALLS_CALL_RECORDS_H

#include "mpi/calls/call.h"
#include "mpi/calls/callers.h"
#include "record/off_cpu/off_cpu.h"

ALWAYS_INLINE int32_t portable_peer(int peer)
{
    if (LIKELY(peer >= 0))
        return peer;
    return peer == MPI_ANY_SOURCE ? PEER_ANY : peer == MPI_ROOT ? PEER_SELF_AS_ROOT : PEER_NONE;
}

ALWAYS_INLINE int32_t portable_tag(int tag)
{
    return tag < 0 ? TAG_ANY : tag;
}

ALWAYS_INLINE void enter(uint64_t ticks, uint32_t site, enum call_role role,
                         struct enter_record record, uint32_t words)
{
    record.site_and_role = site | (uint32_t)role << ROLE_SHIFT;
    call_state.is_recorded = true;
    ring_append(ticks, RECORD_ENTER, &record, words);
}

ALWAYS_INLINE void enter_message(enum function function, enum call_role role, MPI_Comm comm,
                                 int peer, int tag, uint64_t ticks, uintptr_t frame)
{
    struct enter_record record = {.comm = comm_find((uintptr_t)comm)->index,
                                  .peer = portable_peer(peer),
                                  .tag = portable_tag(tag)};

    enter(ticks, caller_site(function, frame), role, record, 4);
}

/* The two large MPIs let us read the size directly, which saves two calls per message. */
ALWAYS_INLINE struct status_record summarise(const MPI_Status *status, uint32_t flags,
                                             bool is_of_request)
{
#if defined(OPEN_MPI)
    uint64_t bytes = status->_ucount;
    bool cancelled = status->_cancelled;
#elif defined(MPICH_NUMVERSION)
    uint32_t high_and_cancelled = (uint32_t)status->count_hi_and_cancelled;
    uint64_t bytes = (uint64_t)(high_and_cancelled >> 1) << 32 | (uint32_t)status->count_lo;
    bool cancelled = high_and_cancelled & 1;
#else
    MPI_Count count = 0;
    int cancelled = 0;
    REAL(Get_elements_x)(status, MPI_BYTE, &count);
    REAL(Test_cancelled)(status, &cancelled);
    uint64_t bytes = (uint64_t)count;
#endif
    /* Only a request can be cancelled. MPICH's probes leave that bit as they find it. */
    flags |= STATUS_PRESENT | (is_of_request && cancelled ? STATUS_CANCELLED : 0);
    return (struct status_record){portable_peer(status->MPI_SOURCE), status->MPI_TAG,
                                  (uint32_t)bytes,
                                  (uint32_t)(bytes >> 32 & 0xffffff) | flags << 24};
}

ALWAYS_INLINE struct handle_record new_handle(uintptr_t handle)
{
    uint32_t serial = serial_now() + 1;

    if (threads_share_mpi)
        serial = __atomic_add_fetch(&latest_serial, 1, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&latest_serial, serial, __ATOMIC_RELAXED);
    return (struct handle_record){wide_from(handle), serial};
}

ALWAYS_INLINE int leave(int result, uint64_t ticks, enum record_kind kind, const void *payload,
                        uint32_t words)
{
    /* The reader knows that a call sent nothing by a failure directly after its entry. */
    if (kind == RECORD_FAIL)
        stretch.ticks[STRETCH_START] = ticks;
    else
        stretch_end_at(ticks);
    hidden_call_end();
    call_state.frame = 0;
    ring_append(ticks, kind, payload, words);
    return result;
}

ALWAYS_INLINE int leave_sized(int result, int64_t bytes, const MPI_Request *request)
{
    if (UNLIKELY(result != MPI_SUCCESS || !call_state.is_recorded))
        return call_leave(result);
    struct leave_record record = {.bytes = wide_from((uint64_t)bytes)};
    if (!request)
        return leave(result, clock_ticks(), RECORD_LEAVE, &record, LEAVE_WITH_BYTES);
    record.created = new_handle((uintptr_t)*request);
    return leave(result, clock_ticks(), RECORD_LEAVE, &record, LEAVE_WITH_HANDLE);
}

ALWAYS_INLINE int leave_received(int result, const MPI_Status *status)
{
    if (UNLIKELY(result != MPI_SUCCESS && !is_truncation(result)))
        return call_leave(result);
    uint64_t ticks = clock_ticks();
    struct status_record record = summarise(status, 0, false);
    return leave(result, ticks, RECORD_LEAVE, &record, LEAVE_WITH_STATUS_ONLY);
}

#endif
