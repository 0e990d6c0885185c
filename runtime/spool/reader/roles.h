/* What a call, or a request that it made, does with its envelope. */
#ifndef RANKWEAVE_SPOOL_READER_ROLES_H
#define RANKWEAVE_SPOOL_READER_ROLES_H

#include "spool/reader/calls.h"

static inline bool sends(uint32_t role)
{
    return role == ROLE_SEND || role == ROLE_EXCHANGE;
}

static inline bool receives(uint32_t role)
{
    return role == ROLE_RECEIVE || role == ROLE_EXCHANGE || role == ROLE_MATCH;
}

static inline bool plans_send(uint32_t role)
{
    return role == ROLE_SEND_PLAN || role == ROLE_PARTITIONED_SEND_PLAN;
}

static inline bool plans_receive(uint32_t role)
{
    return role == ROLE_RECEIVE_PLAN || role == ROLE_PARTITIONED_RECEIVE_PLAN;
}

static inline bool is_collective(uint32_t role)
{
    return role == ROLE_COLLECTIVE || role == ROLE_BARRIER || role == ROLE_COLLECTIVE_PLAN;
}

static inline struct envelope envelope_of(const struct open_call *call)
{
    return (struct envelope){call->entry.comm, call->entry.peer, call->entry.tag,
                             call->role == ROLE_PARTITIONED_SEND_PLAN ||
                                 call->role == ROLE_PARTITIONED_RECEIVE_PLAN};
}

static inline struct envelope receiving_envelope_of(const struct open_call *call)
{
    if (call->role != ROLE_EXCHANGE)
        return envelope_of(call);
    return (struct envelope){call->entry.comm, call->entry.source, call->entry.source_tag, false};
}

#endif
