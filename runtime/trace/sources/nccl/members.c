/* Each communicator has a keeper in the team, who hears from all members and answers them. */
#include "trace/sources/nccl/members.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"

#include <string.h>

struct membership {
    uint64_t comm_id;
    int32_t size, comm_rank, world_rank;
    int32_t team_member;
};

struct answer {
    uint64_t key;
    struct rank_run runs[];
};

enum {
    RUN_LIMIT = (PARCEL_SIZE_LIMIT - sizeof(struct answer)) / sizeof(struct rank_run)
};

struct census {
    struct team *team;
    ARRAY(struct membership) own, heard;
    ARRAY(struct parcel) parcels;
    ARRAY(struct answer *) given;
    ARRAY(int32_t) ranks, absent;
    ARRAY(struct rank_run) runs;
    struct map first_waiting; /* by key: a place in the next list, from 1 */
    ARRAY(struct waiting {
        struct group *group;
        uint64_t next;
    })
    waiting;
    bool out_of_memory;
};

static uint64_t key_of(const struct membership *membership)
{
    return hash_add(membership->comm_id, (uint64_t)membership->size);
}

static struct group *group_lacking_members(const struct process *process, size_t comm)
{
    const struct group *group = process_group(process, process->comms.items[comm].group);

    return group && group->lacks_members ? (struct group *)group : NULL;
}

bool nccl_lacks_members(const struct process *process)
{
    for (size_t comm = 0; comm < process->comms.count; comm++)
        if (group_lacking_members(process, comm))
            return true;
    return false;
}

static bool list_memberships(struct census *census, const struct process *process)
{
    for (size_t i = 0; i < process->comms.count; i++) {
        const struct comm *comm = &process->comms.items[i];
        struct group *group = group_lacking_members(process, i);

        if (!group)
            continue;
        struct membership own = {comm->id, group->size, comm->own_rank, process->rank,
                                 census->team->member};
        uint64_t *first = map_insert(&census->first_waiting, key_of(&own));
        if (!first || !ARRAY_PUSH(census->own, own) ||
            !ARRAY_PUSH(census->waiting, (struct waiting){group, *first}))
            return false;
        *first = census->waiting.count;
    }
    return true;
}

static void hear(void *context, const struct parcel *parcel)
{
    struct census *census = context;

    census->out_of_memory |= !ARRAY_PUSH(census->heard, *(const struct membership *)parcel->data);
}

static int compare_memberships(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;

    return COMPARE(key_of(a), key_of(b))
               ?: COMPARE(a->team_member, b->team_member) ?: COMPARE(a->world_rank, b->world_rank);
}

static bool is_absent(const struct team *team, int64_t rank)
{
    return rank >= 0 && rank < team->world_size && team_member_of(team, (int32_t)rank) < 0;
}

/* Whether the known members are evenly spaced, and all the others would then be absent ranks. */
static bool fill_gaps_evenly(const struct team *team, int32_t *ranks, int32_t size)
{
    int32_t first = 0, last = size - 1;

    while (ranks[first] == UNKNOWN)
        first++;
    while (ranks[last] == UNKNOWN)
        last--;
    int64_t stride = first < last ? (ranks[last] - ranks[first]) / (last - first) : 0;
    for (int32_t i = 0; i < size; i++) {
        int64_t expected = ranks[first] + stride * (i - first);

        if (ranks[i] == UNKNOWN ? !is_absent(team, expected) : ranks[i] != expected)
            return false;
    }
    for (int32_t i = 0; i < size; i++)
        ranks[i] = (int32_t)(ranks[first] + stride * (i - first));
    return true;
}

/* A rank that left no spool cannot say where it belongs, but is the one that matters in a hang. */
static void fill_gaps(struct census *census, int32_t size)
{
    int32_t *ranks = census->ranks.items;
    size_t gaps = 0;

    for (int32_t i = 0; i < size; i++)
        gaps += ranks[i] == UNKNOWN;
    if (!gaps || gaps == (size_t)size || fill_gaps_evenly(census->team, ranks, size) ||
        gaps != census->absent.count)
        return;
    for (int32_t i = size; i--;)
        if (ranks[i] == UNKNOWN)
            ranks[i] = census->absent.items[--gaps];
}

static bool make_runs(struct census *census, int32_t size)
{
    census->runs.count = 0;
    for (const int32_t *rank = census->ranks.items; rank < census->ranks.items + size; rank++) {
        struct rank_run *run =
            census->runs.count ? &census->runs.items[census->runs.count - 1] : NULL;

        if (run && (run->first == UNKNOWN) == (*rank == UNKNOWN) &&
            (run->count == 1 || *rank - rank[-1] == run->stride)) {
            run->stride = *rank - rank[-1];
            run->count++;
        } else if (!ARRAY_PUSH(census->runs, (struct rank_run){*rank, 0, 1})) {
            return false;
        }
    }
    return true;
}

static bool answer_members(struct census *census, const struct membership *first,
                           const struct membership *end)
{
    if (!ARRAY_RESERVE(census->ranks, (size_t)first->size) ||
        !ARRAY_RESERVE(census->given, census->given.count + 1))
        return false;
    for (int32_t i = 0; i < first->size; i++)
        census->ranks.items[i] = UNKNOWN;
    for (const struct membership *member = first; member < end; member++)
        if (member->comm_rank < first->size)
            census->ranks.items[member->comm_rank] = member->world_rank;
    fill_gaps(census, first->size);
    if (!make_runs(census, first->size))
        return false;
    if (census->runs.count > RUN_LIMIT)
        return true;

    size_t size = sizeof(struct answer) + census->runs.count * sizeof(struct rank_run);
    struct answer *answer = malloc(size);
    if (!answer)
        return false;
    census->given.items[census->given.count++] = answer;
    answer->key = key_of(first);
    memcpy(answer->runs, census->runs.items, size - sizeof *answer);
    for (const struct membership *member = first; member < end; member++)
        if ((member == first || member->team_member != member[-1].team_member) &&
            !ARRAY_PUSH(census->parcels, (struct parcel){member->team_member, answer, size}))
            return false;
    return true;
}

static bool answer_all(struct census *census)
{
    struct membership *heard = census->heard.items;

    if (!census->heard.count)
        return true;
    for (int32_t rank = 0; rank < census->team->world_size; rank++)
        if (is_absent(census->team, rank) && !ARRAY_PUSH(census->absent, rank))
            return false;
    qsort(heard, census->heard.count, sizeof *heard, compare_memberships);
    for (size_t first = 0, end = 0; first < census->heard.count; first = end) {
        while (end < census->heard.count && key_of(&heard[end]) == key_of(&heard[first]))
            end++;
        if (!answer_members(census, heard + first, heard + end))
            return false;
    }
    return true;
}

static void take_answer(void *context, const struct parcel *parcel)
{
    struct census *census = context;
    const struct answer *answer = parcel->data;
    size_t count = (parcel->size - sizeof *answer) / sizeof *answer->runs;
    const uint64_t *first = map_find(&census->first_waiting, answer->key);

    for (uint64_t at = first ? *first : 0; at; at = census->waiting.items[at - 1].next) {
        struct group *group = census->waiting.items[at - 1].group;

        if (!ARRAY_RESERVE(group->runs, count)) {
            census->out_of_memory = true;
            return;
        }
        group->lacks_members = false;
        group->size = 0;
        group->runs.count = count;
        for (size_t i = 0; i < count; group->size += answer->runs[i++].count)
            group->runs.items[i] = (struct group_run){answer->runs[i], group->size};
    }
}

static void send_parcels(struct census *census, parcel_handler *handler)
{
    int64_t any_failed = census->out_of_memory;

    team_exchange(census->team, &(struct exchange){census->parcels.items, census->parcels.count,
                                                   handler, census, &any_failed, 1});
    census->out_of_memory |= any_failed != 0;
    census->parcels.count = 0;
}

bool nccl_find_members(struct team *team, struct reader *const *readers, size_t count)
{
    struct census census = {.team = team};

    for (size_t i = 0; i < count; i++)
        census.out_of_memory |= !list_memberships(&census, &readers[i]->process);
    for (size_t i = 0; i < census.own.count; i++) {
        const struct membership *own = &census.own.items[i];
        int32_t keeper = (int32_t)(key_of(own) % (uint64_t)team->size);

        census.out_of_memory |=
            !ARRAY_PUSH(census.parcels, (struct parcel){keeper, own, sizeof *own});
    }
    send_parcels(&census, hear);
    census.out_of_memory |= !answer_all(&census);
    send_parcels(&census, take_answer);

    while (census.given.count)
        free(census.given.items[--census.given.count]);
    ARRAY_FREE(census.given);
    ARRAY_FREE(census.own);
    ARRAY_FREE(census.heard);
    ARRAY_FREE(census.parcels);
    ARRAY_FREE(census.ranks);
    ARRAY_FREE(census.absent);
    ARRAY_FREE(census.runs);
    ARRAY_FREE(census.waiting);
    map_free(&census.first_waiting);
    return !census.out_of_memory;
}
