/* Follows MPI's request and message handles through a spool. The wrappers only note handles, so
 * that they need no table and no lock; their meaning is worked out here. */
#ifndef RANKWEAVE_TRACE_SPOOL_REQUESTS_H
#define RANKWEAVE_TRACE_SPOOL_REQUESTS_H

#include "base/map.h"
#include "trace/spool/cursor.h"

/* The peer is a rank within the communicator. It and the tag may be wildcards. */
struct envelope {
    uint32_t comm;
    int32_t peer;
    int32_t tag;
    bool partitioned;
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

    /* The rest belongs to requests.c. Links are indexes, and 0 is none. */
    enum request_outcome {
        OUTCOME_CERTAIN, /* it takes a message with the envelope `taken` */
        OUTCOME_OPEN,
        OUTCOME_NOTHING,
        OUTCOME_UNSEEN /* a wildcard that was freed, or still open when the job died */
    } outcome;
    bool is_cancelled;
    struct envelope taken;
    uint64_t handle;
    uint64_t post_order; /* nonzero while it is a posted receive */
    uint32_t serial;
    uint32_t older;
    bool is_superseded;        /* as found by reading ahead: another request gets its handle... */
    uint32_t successor_serial; /* ...with this number */
    uint32_t list, previous, next;
};

enum {
    POSTED_LISTS = 64
};

struct requests {
    ARRAY(struct request) pool;
    uint32_t first_free;
    struct map newest_by_handle;
    /* Posted receives in posting order, by hash of their envelope. The last list has those that
     * were posted with a wildcard, or cancelled. */
    struct {
        uint32_t first, last;
    } posted[POSTED_LISTS + 1];
    bool has_guessed; /* in the last requests_overtaken() */
    bool out_of_memory;
};

/* Pointers to requests are valid until the next requests_add(). These two may return NULL. */
struct request *requests_add(struct requests *requests, const struct handle_record *handle);
struct request *requests_find(struct requests *requests, const struct handle_record *handle);

/* Call once its envelope and size are set. */
void requests_check_ambiguity(struct requests *requests, struct request *request);

/* Gives a matched message the handle of the request that receives it. */
void requests_rename(struct requests *requests, struct request *request,
                     const struct handle_record *handle);

void requests_remove(struct requests *requests, struct request *request);

void requests_post(struct requests *requests, struct request *request, uint64_t post_order);
void requests_unpost(struct requests *requests, struct request *request);
void requests_cancel(struct requests *requests, struct request *request);

/* How many receives that were posted before `post_order` are still open, and take messages with
 * this envelope. Where that depends on how one of them ends, it reads ahead of `cursor`. */
uint64_t requests_overtaken(struct requests *requests, const struct envelope *envelope,
                            uint64_t post_order, const struct cursor *cursor);

void requests_free(struct requests *requests);

static inline uint32_t status_flags(const struct status_record *status)
{
    return status->bytes_high_and_flags >> 24;
}

/* Fills the wildcards in from a status. False if no message was received. */
bool envelope_resolve(struct envelope *envelope, const struct status_record *status);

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
