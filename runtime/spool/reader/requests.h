/* Follows MPI's request and message handles through a spool. The wrappers only note handles, so
 * that they need no table and no lock; their meaning is worked out here. */
#ifndef RANKWEAVE_SPOOL_READER_REQUESTS_H
#define RANKWEAVE_SPOOL_READER_REQUESTS_H

#include "base/hash.h"
#include "base/map.h"
#include "spool/reader/cursor.h"

/* The peer is a rank within the communicator. It and the tag may be wildcards. */
struct envelope {
    uint32_t comm;
    int32_t peer;
    int32_t tag;
    bool partitioned;
};

/* The source and tag of the message that a request ends with. The peer is PEER_NONE if it is
 * cancelled, and PEER_ANY if it is freed or never completes. */
struct ending {
    int32_t peer, tag;
    bool is_known;
};

/* A request's number in the model, or 0, and the thread that started it. */
struct request_number {
    uint32_t value, thread;
};

struct request {
    struct envelope envelope;
    int64_t bytes;
    uint8_t role; /* of the call that made it */
    bool persistent;
    bool active;
    bool has_no_status;
    /* Another open request has the same handle, so a completion may be of either. */
    bool is_ambiguous;
    struct request_number number; /* while it is active, if its start was shown */
    uint32_t site;                /* of the call that made it */
    uint32_t rounds;              /* how often a persistent collective has been started */

    /* For posted.c. */
    enum request_outcome {
        OUTCOME_CERTAIN, /* it takes a message with the envelope `taken` */
        OUTCOME_OPEN,    /* it has a wildcard, or is being cancelled */
        OUTCOME_NOTHING
    } outcome;
    bool is_cancelled;
    struct envelope taken;
    struct ending ending;
    uint64_t post_order; /* nonzero while it is a posted receive */

    /* For requests.c. Links are indexes, and 0 is none. */
    uint64_t handle;
    uint32_t serial;
    uint32_t older, next_free;
};

struct requests {
    ARRAY(struct request) pool;
    uint32_t first_free;
    struct map newest_by_handle;
    bool out_of_memory;
};

/* Pointers to requests are valid until the next requests_add(). These two may return NULL. */
MUST_CHECK struct request *requests_add(struct requests *requests,
                                        const struct handle_record *handle);
struct request *requests_find(struct requests *requests, const struct handle_record *handle);

/* Call once its envelope and size are set. */
void requests_check_ambiguity(struct requests *requests, struct request *request);

/* Gives it another handle, such as a matched message that of the request which receives it. */
void requests_rename(struct requests *requests, struct request *request,
                     const struct handle_record *handle);

/* It must no longer be posted. */
void requests_remove(struct requests *requests, struct request *request);

void requests_free(struct requests *requests);

static inline uint32_t status_flags(const struct status_record *status)
{
    return status->bytes_high_and_flags >> 24;
}

struct ending ending_in(const struct status_record *status);

static inline uint64_t envelope_key(const struct envelope *envelope)
{
    return hash_add(hash_add(envelope->partitioned, envelope->comm),
                    (uint64_t)(uint32_t)envelope->peer << 32 | (uint32_t)envelope->tag);
}

/* Fills the wildcards in from a status. False if it names no message. */
ALWAYS_INLINE bool envelope_resolve(struct envelope *envelope, const struct status_record *status)
{
    if (status_flags(status) & STATUS_CANCELLED)
        return false;
    if (status_flags(status) & STATUS_PRESENT) {
        if (envelope->peer == PEER_ANY)
            envelope->peer = status->source;
        if (envelope->tag == TAG_ANY)
            envelope->tag = status->tag;
    }
    return envelope->peer >= 0 && envelope->tag >= 0;
}

/* The status with which a request completed, or an empty one where that means nothing. */
static inline const struct status_record *usable_status(const struct request *request,
                                                        const struct status_record *status)
{
    static const struct status_record empty;

    return request->has_no_status ? &empty : status;
}

/* Whether one message could suit both. */
bool envelopes_overlap(const struct envelope *a, const struct envelope *b);

#endif
