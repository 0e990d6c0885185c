#include "trace/spool/requests.h"

#include "base/hash.h"

enum {
    DOUBTFUL = POSTED_LISTS
};

bool envelope_resolve(struct envelope *envelope, const struct status_record *status)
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

bool envelopes_overlap(const struct envelope *a, const struct envelope *b)
{
    return a->comm == b->comm && a->partitioned == b->partitioned &&
           (a->peer == b->peer || a->peer == PEER_ANY || b->peer == PEER_ANY) &&
           (a->tag == b->tag || a->tag == TAG_ANY || b->tag == TAG_ANY);
}

static uint32_t index_of(const struct requests *requests, const struct request *request)
{
    return (uint32_t)(request - requests->pool.items);
}

static void link_handle(struct requests *requests, struct request *request,
                        const struct handle_record *handle)
{
    uint64_t *newest = map_insert(&requests->newest_by_handle, wide_value(handle->handle));

    request->handle = wide_value(handle->handle);
    request->serial = handle->serial;
    request->is_superseded = false;
    request->older = newest ? (uint32_t)*newest : 0;
    if (newest)
        *newest = index_of(requests, request);
    else
        requests->out_of_memory = true;
}

static void unlink_handle(struct requests *requests, const struct request *request)
{
    uint64_t *newest = map_find(&requests->newest_by_handle, request->handle);
    uint32_t index = index_of(requests, request);

    if (!newest)
        return;
    if (*newest == index && !request->older) {
        map_remove(&requests->newest_by_handle, request->handle);
    } else if (*newest == index) {
        *newest = request->older;
    } else {
        struct request *newer = &requests->pool.items[*newest];
        while (newer->older && newer->older != index)
            newer = &requests->pool.items[newer->older];
        if (newer->older)
            newer->older = request->older;
    }
}

struct request *requests_add(struct requests *requests, const struct handle_record *handle)
{
    uint32_t index = requests->first_free;

    if (index) {
        requests->first_free = requests->pool.items[index].next;
    } else {
        index = (uint32_t)MAX(requests->pool.count, (size_t)1);
        if (!ARRAY_EXTEND(requests->pool, (size_t)index + 1)) {
            requests->out_of_memory = true;
            return NULL;
        }
    }
    struct request *request = &requests->pool.items[index];
    *request = (struct request){0};
    link_handle(requests, request, handle);
    return request;
}

/* Serial numbers wrap. None is ever far ahead of its user, but it may be far behind. */
static bool existed_by(uint32_t serial, uint32_t users_serial)
{
    return serial - users_serial - 1 >= UINT32_C(1) << 24;
}

struct request *requests_find(struct requests *requests, const struct handle_record *handle)
{
    const uint64_t *newest = map_find(&requests->newest_by_handle, wide_value(handle->handle));

    for (uint64_t index = newest ? *newest : 0; index;) {
        struct request *request = &requests->pool.items[index];
        if (existed_by(request->serial, handle->serial))
            return request;
        index = request->older;
    }
    return NULL;
}

/* MPI may give one handle to all sends that are complete at once. */
void requests_check_ambiguity(struct requests *requests, struct request *request)
{
    const struct request *older = request->older ? &requests->pool.items[request->older] : NULL;

    request->is_ambiguous = older && (older->is_ambiguous || older->role != request->role ||
                                      older->bytes != request->bytes ||
                                      !envelopes_overlap(&older->envelope, &request->envelope));
}

void requests_rename(struct requests *requests, struct request *request,
                     const struct handle_record *handle)
{
    unlink_handle(requests, request);
    link_handle(requests, request, handle);
}

void requests_remove(struct requests *requests, struct request *request)
{
    if (request->older)
        requests->pool.items[request->older].is_ambiguous |= request->is_ambiguous;
    requests_unpost(requests, request);
    unlink_handle(requests, request);
    request->active = false;
    request->next = requests->first_free;
    requests->first_free = index_of(requests, request);
}

static uint32_t list_of(const struct envelope *envelope)
{
    if (envelope->peer == PEER_ANY || envelope->tag == TAG_ANY)
        return DOUBTFUL;
    return (uint32_t)(hash_add(envelope->comm,
                               (uint64_t)(uint32_t)envelope->peer << 32 | (uint32_t)envelope->tag) %
                      POSTED_LISTS);
}

static void insert(struct requests *requests, struct request *request, uint32_t list,
                   uint64_t post_order)
{
    struct request *pool = requests->pool.items;
    uint32_t index = index_of(requests, request), previous = requests->posted[list].last;

    while (previous && pool[previous].post_order > post_order)
        previous = pool[previous].previous;
    uint32_t *link = previous ? &pool[previous].next : &requests->posted[list].first;
    request->post_order = post_order;
    request->outcome = list == DOUBTFUL ? OUTCOME_OPEN : OUTCOME_CERTAIN;
    request->taken = request->envelope;
    request->list = list;
    request->previous = previous;
    request->next = *link;
    *(request->next ? &pool[request->next].previous : &requests->posted[list].last) = index;
    *link = index;
}

void requests_post(struct requests *requests, struct request *request, uint64_t post_order)
{
    requests_unpost(requests, request);
    request->is_cancelled = false;
    if (request->envelope.peer != PEER_NONE)
        insert(requests, request, list_of(&request->envelope), post_order);
}

void requests_unpost(struct requests *requests, struct request *request)
{
    struct request *pool = requests->pool.items;

    if (!request->post_order)
        return;
    *(request->previous ? &pool[request->previous].next : &requests->posted[request->list].first) =
        request->next;
    *(request->next ? &pool[request->next].previous : &requests->posted[request->list].last) =
        request->previous;
    request->post_order = 0;
}

void requests_cancel(struct requests *requests, struct request *request)
{
    uint64_t post_order = request->post_order;

    request->is_cancelled = post_order;
    if (!post_order || request->list == DOUBTFUL)
        return;
    requests_unpost(requests, request);
    insert(requests, request, DOUBTFUL, post_order);
}

/* Another thread may be given a handle, and be done with it, before the thread that completed its
 * previous owner has recorded so. */
static void note_successor(struct requests *requests, const struct record *record)
{
    struct leave_record leave;

    record_payload(record, &leave, sizeof leave);
    struct request *request = requests_find(requests, &leave.created);
    if (request && !request->is_superseded) {
        request->is_superseded = true;
        request->successor_serial = leave.created.serial;
    }
}

static enum request_outcome outcome_unseen(const struct request *request)
{
    return request->is_cancelled ? OUTCOME_NOTHING : OUTCOME_UNSEEN;
}

/* Reads ahead until `wanted` ends, and notes how every other doubtful receive ends on the way. */
static void scout(struct requests *requests, struct request *wanted, const struct cursor *from)
{
    struct cursor cursor;
    const struct record *record;

    cursor_copy(&cursor, from);
    for (; wanted->outcome == OUTCOME_OPEN && (record = cursor_record(&cursor));
         cursor_advance(&cursor)) {
        if (record->kind == RECORD_LEAVE && record->words >= LEAVE_WITH_HANDLE)
            note_successor(requests, record);
        if (record->kind != RECORD_COMPLETE && record->kind != RECORD_RELEASE)
            continue;
        struct complete_record end;
        record_payload(record, &end, sizeof end);
        struct request *request = requests_find(requests, &end.request);
        if (!request ||
            (request->is_superseded && existed_by(request->successor_serial, end.request.serial)))
            continue;
        if (!request->post_order || request->outcome != OUTCOME_OPEN)
            continue;
        if (record->kind == RECORD_RELEASE)
            request->outcome = outcome_unseen(request);
        else if (envelope_resolve(&request->taken, usable_status(request, &end.status)))
            request->outcome = OUTCOME_CERTAIN;
        else
            request->outcome = OUTCOME_NOTHING;
    }
    /* Having read to the end, we know that none of those still open ever completes. */
    if (wanted->outcome == OUTCOME_OPEN)
        for (uint32_t i = requests->posted[DOUBTFUL].first; i; i = requests->pool.items[i].next)
            if (requests->pool.items[i].outcome == OUTCOME_OPEN)
                requests->pool.items[i].outcome = outcome_unseen(&requests->pool.items[i]);
    requests->out_of_memory |= cursor.out_of_memory;
    cursor_free(&cursor);
}

static uint64_t count_in_list(struct requests *requests, uint32_t list,
                              const struct envelope *envelope, uint64_t post_order,
                              const struct cursor *cursor)
{
    uint64_t count = 0;

    for (uint32_t index = requests->posted[list].first; index;) {
        struct request *earlier = &requests->pool.items[index];
        if (earlier->post_order >= post_order)
            break;
        if (earlier->outcome == OUTCOME_OPEN && envelopes_overlap(&earlier->taken, envelope))
            scout(requests, earlier, cursor);
        bool overlaps = envelopes_overlap(&earlier->taken, envelope);
        /* It must have taken a message, or it would have this one; most likely from here too. */
        if (overlaps && earlier->outcome == OUTCOME_UNSEEN)
            earlier->taken = *envelope;
        requests->has_guessed |= overlaps && earlier->outcome == OUTCOME_UNSEEN;
        count += overlaps && earlier->outcome != OUTCOME_NOTHING;
        index = earlier->next;
    }
    return count;
}

uint64_t requests_overtaken(struct requests *requests, const struct envelope *envelope,
                            uint64_t post_order, const struct cursor *cursor)
{
    requests->has_guessed = false;
    if (!requests->newest_by_handle.count)
        return 0;
    return count_in_list(requests, list_of(envelope), envelope, post_order, cursor) +
           count_in_list(requests, DOUBTFUL, envelope, post_order, cursor);
}

void requests_free(struct requests *requests)
{
    ARRAY_FREE(requests->pool);
    map_free(&requests->newest_by_handle);
    *requests = (struct requests){0};
}
