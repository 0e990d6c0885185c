#include "status/flight_waits.h"

#include "base/hash.h"
#include "status/wait_graph.h"

/* A rank enqueues far ahead of its GPU, where an operation waits for those before it. Sends and
 * receives may pass each other. */
struct queue_walk {
    const struct flight_rank *rank;
    size_t next;
    bool has_open, has_open_collective;
};

/* The next open operation that the rank's GPU may have got to; or NULL. */
static const struct flight_entry *next_reached(struct queue_walk *walk)
{
    while (walk->next < walk->rank->entries.count) {
        const struct flight_entry *entry = &walk->rank->entries.items[walk->next++];
        bool is_held_up = entry->is_message ? walk->has_open_collective : walk->has_open;

        if (!flight_entry_is_open(entry))
            continue;
        walk->has_open = true;
        walk->has_open_collective |= !entry->is_message;
        if (!is_held_up || entry->progress == FLIGHT_STARTED)
            return entry;
    }
    return NULL;
}

static bool is_same_collective(const struct flight_entry *a, const struct flight_entry *b)
{
    return !a->is_message && !b->is_message && a->group == b->group && a->number == b->number;
}

static bool has_entered(const struct flight_rank *rank, const struct flight_entry *collective)
{
    const uint64_t *last = map_find(&rank->last_numbers, collective->group);
    struct queue_walk walk = {.rank = rank};

    /* What has ended elsewhere may have been overwritten here, or be in a dump that we lack. */
    if (!last)
        return !flight_entry_is_open(collective) && (rank->has_wrapped || !rank->has_dump);
    if (*last < (uint64_t)collective->number || !flight_entry_is_open(collective))
        return *last >= (uint64_t)collective->number;
    for (const struct flight_entry *entry; (entry = next_reached(&walk));)
        if (is_same_collective(entry, collective))
            return true;
    for (size_t i = 0; i < rank->entries.count; i++)
        if (is_same_collective(&rank->entries.items[i], collective))
            return !flight_entry_is_open(&rank->entries.items[i]);
    return true;
}

/* UNKNOWN if the group's members are. */
static int32_t peer_of(const struct flight_dumps *dumps, const struct flight_entry *message)
{
    const struct flight_group *group = &dumps->groups.items[message->group];

    return group->states_members && (size_t)message->peer < group->members.count
               ? group->members.items[message->peer]
               : UNKNOWN;
}

static bool has_other_end(const struct flight_dumps *dumps, int32_t rank,
                          const struct flight_entry *message)
{
    struct queue_walk walk = {.rank = &dumps->ranks.items[peer_of(dumps, message)]};

    for (const struct flight_entry *entry; (entry = next_reached(&walk));)
        if (entry->is_message && entry->group == message->group && peer_of(dumps, entry) == rank &&
            entry->operation != message->operation)
            return true;
    return false;
}

static bool find_targets(const struct flight_dumps *dumps, int32_t rank,
                         const struct flight_entry *entry, rank_list *targets)
{
    const rank_list *members = &dumps->groups.items[entry->group].members;

    if (entry->is_message)
        return peer_of(dumps, entry) < 0 || has_other_end(dumps, rank, entry) ||
               ARRAY_PUSH(*targets, peer_of(dumps, entry));
    for (size_t i = 0; i < members->count; i++)
        if (!has_entered(&dumps->ranks.items[members->items[i]], entry) &&
            !ARRAY_PUSH(*targets, members->items[i]))
            return false;
    rank_list_tidy(targets);
    return true;
}

/* NULL when memory runs out. */
static struct flight_wait *wait_in(struct flight_waits *waits, int32_t rank,
                                   const struct flight_entry *entry)
{
    uint64_t key = hash_add(hash_add(hash_add(0, entry->group), (uint64_t)entry->number),
                            flight_entry_is_open(entry));
    uint64_t *known = entry->is_message ? &(uint64_t){0} : map_insert(&waits->of_collectives, key);

    if (!known || *known)
        return known ? (struct flight_wait *)*known : NULL;
    struct flight_wait *wait = calloc(1, sizeof *wait);

    if (!wait || !ARRAY_PUSH(waits->all, wait)) {
        free(wait);
        return NULL;
    }
    *known = (uintptr_t)wait;
    return find_targets(waits->dumps, rank, entry, &wait->targets) ? wait : NULL;
}

/* After a timeout, gloo's operations look as they do after success. But another member lacks them.
 */
static bool place_after_failure(struct flight_waits *waits, int32_t rank)
{
    const struct flight_rank *own = &waits->dumps->ranks.items[rank];

    for (size_t i = own->entries.count; i-- && own->entries.items[i].progress == FLIGHT_ENDED;) {
        struct flight_wait *wait = wait_in(waits, rank, &own->entries.items[i]);

        if (!wait || !wait->targets.count)
            return wait;
        waits->places[rank] = (struct flight_place){&own->entries.items[i], wait};
    }
    return true;
}

/* In the oldest operation that lacks somebody, or else in the oldest that is open. */
static bool place_rank(struct flight_waits *waits, int32_t rank)
{
    struct queue_walk walk = {.rank = &waits->dumps->ranks.items[rank]};
    struct flight_place *place = &waits->places[rank];

    for (const struct flight_entry *entry; (entry = next_reached(&walk));) {
        struct flight_wait *wait = wait_in(waits, rank, entry);

        if (!wait)
            return false;
        if (!place->entry || wait->targets.count)
            *place = (struct flight_place){entry, wait};
        if (wait->targets.count)
            break;
    }
    return (place->entry || place_after_failure(waits, rank)) &&
           (!place->entry || ARRAY_PUSH(place->wait->ranks, rank));
}

bool flight_waits_find(struct flight_waits *waits, const struct flight_dumps *dumps)
{
    *waits =
        (struct flight_waits){dumps, .places = calloc(dumps->ranks.count, sizeof *waits->places)};
    for (size_t rank = 0; waits->places && rank < dumps->ranks.count; rank++)
        if (!place_rank(waits, (int32_t)rank))
            return false;
    return waits->places;
}

void flight_waits_free(struct flight_waits *waits)
{
    for (size_t i = 0; i < waits->all.count; i++) {
        ARRAY_FREE(waits->all.items[i]->ranks);
        ARRAY_FREE(waits->all.items[i]->targets);
        free(waits->all.items[i]);
    }
    ARRAY_FREE(waits->all);
    map_free(&waits->of_collectives);
    free(waits->places);
}
