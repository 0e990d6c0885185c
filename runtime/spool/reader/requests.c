#include "spool/reader/requests.h"

#include "base/compiler.h"

struct ending ending_in(const struct status_record *status)
{
    struct envelope envelope = {.peer = PEER_ANY, .tag = TAG_ANY};

    if (!envelope_resolve(&envelope, status))
        envelope.peer = status_flags(status) & STATUS_CANCELLED ? PEER_NONE : PEER_ANY;
    return (struct ending){envelope.peer, envelope.tag, true};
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
        requests->first_free = requests->pool.items[index].next_free;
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
    unlink_handle(requests, request);
    request->active = false;
    request->next_free = requests->first_free;
    requests->first_free = index_of(requests, request);
}

void requests_free(struct requests *requests)
{
    ARRAY_FREE(requests->pool);
    map_free(&requests->newest_by_handle);
    *requests = (struct requests){0};
}
