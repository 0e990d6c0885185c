#include "spool/reader/posted.h"

#include "base/hash.h"

/* No MPI has such handles. With one, an orphan is saved in checkpoints like any request. */
#define ORPHAN_HANDLES (UINT64_C(1) << 63)
#define ORPHAN_ORDER_LIMIT (UINT64_C(1) << 56)

static bool is_orphan(const struct request *request)
{
    return request->handle - ORPHAN_HANDLES < ORPHAN_ORDER_LIMIT;
}

static bool has_wildcard(const struct envelope *envelope)
{
    return envelope->peer == PEER_ANY || envelope->tag == TAG_ANY;
}

static uint64_t set_of(enum request_outcome outcome, const struct envelope *envelope)
{
    return envelope_key(envelope) + outcome;
}

static struct set_member member_for(const struct requests *requests, const struct request *request)
{
    return (struct set_member){request->post_order, (uint32_t)(request - requests->pool.items)};
}

static void join_set(struct posted *posted, const struct requests *requests,
                     const struct request *request)
{
    posted->unresolved += request->outcome == OUTCOME_OPEN;
    posted->out_of_memory |= !ordered_set_add(
        &posted->sets, set_of(request->outcome, &request->taken), member_for(requests, request));
}

static void leave_set(struct posted *posted, const struct requests *requests,
                      const struct request *request)
{
    posted->unresolved -= request->outcome == OUTCOME_OPEN;
    ordered_set_remove(&posted->sets, set_of(request->outcome, &request->taken),
                       member_for(requests, request));
}

static void set_outcome(struct posted *posted, const struct requests *requests,
                        struct request *request, enum request_outcome outcome,
                        struct envelope taken)
{
    leave_set(posted, requests, request);
    request->outcome = outcome;
    request->taken = taken;
    join_set(posted, requests, request);
}

void posted_add(struct posted *posted, struct requests *requests, struct request *request,
                uint64_t post_order, struct ending ending)
{
    posted_remove(posted, requests, request);
    request->is_cancelled = false;
    if (request->envelope.peer == PEER_NONE)
        return;
    request->post_order = post_order;
    request->ending = ending;
    request->outcome = has_wildcard(&request->envelope) ? OUTCOME_OPEN : OUTCOME_CERTAIN;
    request->taken = request->envelope;
    join_set(posted, requests, request);
}

void posted_remove(struct posted *posted, struct requests *requests, struct request *request)
{
    if (request->post_order)
        leave_set(posted, requests, request);
    request->post_order = 0;
}

void posted_cancel(struct posted *posted, struct requests *requests, struct request *request)
{
    request->is_cancelled = true;
    if (request->post_order && !has_wildcard(&request->envelope))
        set_outcome(posted, requests, request, OUTCOME_OPEN, request->envelope);
}

static void cast_doubt(struct posted *posted, const struct request *request)
{
    uint64_t *first = map_insert(&posted->doubts, envelope_key(&request->envelope));

    posted->out_of_memory |= !first;
    if (first && (!*first || request->post_order < *first))
        *first = request->post_order;
}

void posted_make_orphan(struct posted *posted, struct requests *requests, struct request *request)
{
    struct handle_record handle = {wide_from(ORPHAN_HANDLES + request->post_order), 0};

    if (request->is_cancelled && request->outcome != OUTCOME_CERTAIN) {
        cast_doubt(posted, request);
        posted_remove(posted, requests, request);
        requests_remove(requests, request);
        return;
    }
    request->envelope = request->taken;
    request->active = request->is_cancelled = false;
    requests_rename(requests, request, &handle);
}

/* A later receive has got a message with the envelope `overtaker`, which would have suited this
 * one. So this one had taken a message before, or been cancelled. */
static void resolve(struct posted *posted, struct requests *requests, struct request *request,
                    const struct envelope *overtaker, const struct cursor *cursor)
{
    struct envelope taken = request->envelope;
    bool has_status = !is_orphan(request) && !request->has_no_status;

    if (has_status && !request->ending.is_known)
        scout_ahead(&posted->scout, requests, request, cursor);
    struct ending ending = has_status ? request->ending : ending_in(&(struct status_record){0});
    bool takes_message = ending.peer != PEER_NONE;

    if (ending.peer == PEER_ANY) {
        /* Most likely the cancelling worked, or else the message came by the same channel. */
        cast_doubt(posted, request);
        takes_message = !request->is_cancelled;
        ending = (struct ending){overtaker->peer, overtaker->tag, true};
    }
    taken.peer = taken.peer == PEER_ANY ? ending.peer : taken.peer;
    taken.tag = taken.tag == TAG_ANY ? ending.tag : taken.tag;
    set_outcome(posted, requests, request, takes_message ? OUTCOME_CERTAIN : OUTCOME_NOTHING,
                taken);
    if (is_orphan(request))
        request->envelope = taken;
}

bool posted_resolve(struct posted *posted, struct requests *requests,
                    const struct envelope *envelope, uint64_t post_order,
                    const struct cursor *cursor)
{
    bool is_certain = true;

    if (!posted->unresolved && !posted->doubts.count)
        return true;
    for (int wildcards = 0; wildcards < 4; wildcards++) {
        struct envelope pattern = *envelope;
        struct set_member first;

        pattern.peer = wildcards & 1 ? PEER_ANY : pattern.peer;
        pattern.tag = wildcards & 2 ? TAG_ANY : pattern.tag;
        uint64_t open = set_of(OUTCOME_OPEN, &pattern);
        while (!posted->out_of_memory && ordered_set_at(&posted->sets, open, 0, &first) &&
               first.order < post_order)
            resolve(posted, requests, &requests->pool.items[first.value], envelope, cursor);
        const uint64_t *doubted_from = map_find(&posted->doubts, envelope_key(&pattern));
        is_certain &= !doubted_from || *doubted_from > post_order;
    }
    posted->out_of_memory |= posted->scout.out_of_memory;
    return is_certain;
}

bool posted_take_orphan(struct posted *posted, struct requests *requests,
                        const struct envelope *envelope)
{
    struct set_member first;

    if (!ordered_set_at(&posted->sets, set_of(OUTCOME_CERTAIN, envelope), 0, &first) ||
        !is_orphan(&requests->pool.items[first.value]))
        return false;
    posted_remove(posted, requests, &requests->pool.items[first.value]);
    requests_remove(requests, &requests->pool.items[first.value]);
    return true;
}

uint64_t posted_count_before(const struct posted *posted, const struct envelope *envelope,
                             uint64_t post_order)
{
    return ordered_set_count_before(&posted->sets, set_of(OUTCOME_CERTAIN, envelope), post_order);
}

void posted_free(struct posted *posted)
{
    ordered_sets_free(&posted->sets);
    map_free(&posted->doubts);
    scout_free(&posted->scout);
}
