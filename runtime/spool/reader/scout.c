/* Reading ahead anew for each receive would take quadratic time, and remembering all that is passed
 * would take memory for every event. So a trip goes twice as far as it must, and remembers the
 * later requests that last long for its length. The others need much shorter trips of their own. */
#include "spool/reader/scout.h"

#include "base/hash.h"

enum {
    LONG_LIFE_DIVISOR = 16
};

/* Where a request was made or started. */
struct origin {
    uint64_t place; /* 0 once it has ended */
    uint64_t distance;
};

struct trip {
    struct scout *scout;
    struct requests *earlier; /* those that existed at the start */
    struct requests later;
    ARRAY(struct origin) origins; /* in step with the pool of `later` */
    struct map role_by_thread;    /* of its last call */
    struct cursor cursor;
    uint64_t distance; /* in records */
};

static uint64_t place_of(const struct cursor *cursor)
{
    return hash_add(hash_add(0, cursor->heap.items->record.thread), cursor_position(cursor)) | 1;
}

static void remember(struct scout *scout, uint64_t place, struct ending ending)
{
    uint64_t *stored = map_insert(&scout->endings, place);

    scout->out_of_memory |= !stored;
    if (stored)
        *stored = (uint64_t)(uint32_t)ending.peer << 32 | (uint32_t)ending.tag;
}

struct ending scout_take_ending(struct scout *scout, const struct cursor *cursor)
{
    const uint64_t *stored =
        scout->endings.count ? map_find(&scout->endings, place_of(cursor)) : NULL;

    if (!stored)
        return (struct ending){0};
    struct ending ending = {(int32_t)(*stored >> 32), (int32_t)*stored, true};
    map_remove(&scout->endings, place_of(cursor));
    return ending;
}

static void note_role(struct trip *trip, const struct record *enter)
{
    uint64_t *role = map_insert(&trip->role_by_thread, enter->thread);

    trip->scout->out_of_memory |= !role;
    if (role)
        *role = enter->site >> ROLE_SHIFT;
}

static bool is_in_role(const struct trip *trip, const struct record *record, enum call_role wanted)
{
    const uint64_t *role = map_find(&trip->role_by_thread, record->thread);

    return role && *role == wanted;
}

/* Each start of a persistent request is followed as a request of its own. */
static void follow(struct trip *trip, const struct handle_record *handle)
{
    const struct request *request = requests_add(&trip->later, handle);

    if (request && ARRAY_EXTEND(trip->origins, trip->later.pool.count))
        trip->origins.items[request - trip->later.pool.items] =
            (struct origin){place_of(&trip->cursor), trip->distance};
    else
        trip->scout->out_of_memory = true;
}

static void note_end(struct trip *trip, const struct record *record)
{
    struct complete_record end;

    record_payload(record, &end, sizeof end);
    struct request *request = requests_find(&trip->later, &end.request);
    if (!request) {
        request = requests_find(trip->earlier, &end.request);
        if (request && !request->ending.is_known)
            request->ending = ending_in(&end.status);
        return;
    }
    struct origin *origin = &trip->origins.items[request - trip->later.pool.items];
    if (origin->place && trip->distance - origin->distance >= trip->distance / LONG_LIFE_DIVISOR)
        remember(trip->scout, origin->place, ending_in(&end.status));
    origin->place = 0;
    if (!(status_flags(&end.status) & STATUS_KEEPS_HANDLE))
        requests_remove(&trip->later, request);
}

/* The handles of matched messages are left out, since no record ends them. */
static void take(struct trip *trip, const struct record *record)
{
    struct leave_record leave;

    if (record->kind == RECORD_ENTER) {
        note_role(trip, record);
    } else if (record->kind == RECORD_COMPLETE || record->kind == RECORD_RELEASE) {
        note_end(trip, record);
    } else if (record->kind == RECORD_START && !is_in_role(trip, record, ROLE_COLLECT)) {
        record_payload(record, &leave.created, sizeof leave.created);
        follow(trip, &leave.created);
    } else if (record->kind == RECORD_LEAVE && record->words >= LEAVE_WITH_HANDLE &&
               !is_in_role(trip, record, ROLE_MATCH)) {
        record_payload(record, &leave, sizeof leave);
        if (wide_value(leave.created.handle))
            follow(trip, &leave.created);
    }
}

/* At the end of the spool, we know that those still open never complete. */
static void end_all_unseen(struct trip *trip)
{
    const struct ending unseen = ending_in(&(struct status_record){0});

    for (size_t i = 0; i < trip->earlier->pool.count; i++)
        if (!trip->earlier->pool.items[i].ending.is_known)
            trip->earlier->pool.items[i].ending = unseen;
    for (size_t i = 0; i < trip->origins.count; i++)
        if (trip->origins.items[i].place)
            remember(trip->scout, trip->origins.items[i].place, unseen);
}

void scout_ahead(struct scout *scout, struct requests *requests, const struct request *wanted,
                 const struct cursor *from)
{
    struct trip trip = {.scout = scout, .earlier = requests};
    uint64_t needed = 0;

    cursor_copy(&trip.cursor, from);
    while (!wanted->ending.is_known || trip.distance < 2 * needed) {
        const struct record *record = scout->out_of_memory ? NULL : cursor_record(&trip.cursor);
        if (!record) {
            end_all_unseen(&trip);
            break;
        }
        needed += !wanted->ending.is_known;
        trip.distance++;
        take(&trip, record);
        cursor_advance(&trip.cursor);
    }
    scout->out_of_memory |= trip.cursor.out_of_memory || trip.later.out_of_memory;
    cursor_free(&trip.cursor);
    requests_free(&trip.later);
    ARRAY_FREE(trip.origins);
    map_free(&trip.role_by_thread);
}

void scout_free(struct scout *scout)
{
    map_free(&scout->endings);
}
