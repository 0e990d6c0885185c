#include "status/window_waits.h"

#include "base/compiler.h"
#include "base/hash.h"

enum lock {
    NO_LOCK,
    SHARED_LOCK,
    EXCLUSIVE_LOCK
};

/* What a rank has done on a window towards one peer, or with UNKNOWN towards all. */
struct relation {
    uint64_t window;
    int32_t peer;
    uint64_t posts, starts, completes; /* of epochs with the peer in their group */
    bool is_exposed, is_accessing;     /* such an epoch is open */
    bool has_pending_access;
    /* MPI may put off taking a lock until it is used, so only a flush proves that it is held. */
    enum lock lock;
    bool is_lock_proven, is_locking;
    bool is_listed;
};

struct window_user {
    ARRAY(struct relation) relations;
    struct map numbers;   /* of the relations, from 1 */
    ARRAY(size_t) active; /* the indexes of those that a call without a target may affect */
};

bool window_waits_start(struct window_waits *waits, const struct job_status *job)
{
    *waits =
        (struct window_waits){job, .users = calloc((size_t)job->world_size, sizeof *waits->users)};
    return waits->users;
}

static uint64_t key_of(uint64_t window, int32_t peer)
{
    return hash_add(hash_add(0, window), (uint64_t)peer);
}

/* A zeroed one if there is none. */
static struct relation relation_of(const struct window_waits *waits, int32_t rank, uint64_t window,
                                   int32_t peer)
{
    const struct window_user *user = &waits->users[rank];
    const uint64_t *number = map_find(&user->numbers, key_of(window, peer));

    return number && *number ? user->relations.items[*number - 1] : (struct relation){0};
}

/* NULL for a peer that is no rank, or when memory runs out. */
static struct relation *add_relation(struct window_waits *waits, int32_t rank, uint64_t window,
                                     int32_t peer)
{
    struct window_user *user = &waits->users[rank];

    if (peer < UNKNOWN || peer >= waits->job->world_size)
        return NULL;
    uint64_t *number = map_insert(&user->numbers, key_of(window, peer));

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an array with room has items */
    if (number && !*number && ARRAY_PUSH(user->relations, (struct relation){window, .peer = peer}))
        *number = user->relations.count;
    waits->out_of_memory |= !number || !*number;
    return number && *number ? &user->relations.items[*number - 1] : NULL;
}

static bool is_active(const struct relation *relation)
{
    return relation->is_exposed || relation->is_accessing || relation->has_pending_access;
}

static void list_if_active(struct window_waits *waits, struct window_user *user,
                           struct relation *relation)
{
    if (relation->is_listed || !is_active(relation))
        return;
    relation->is_listed = true;
    waits->out_of_memory |= !ARRAY_PUSH(user->active, (size_t)(relation - user->relations.items));
}

static void open_epoch(struct relation *relation, enum site_kind kind)
{
    relation->posts += kind == KIND_WINDOW_POST;
    relation->is_exposed |= kind == KIND_WINDOW_POST;
    relation->starts += kind == KIND_WINDOW_START;
    relation->is_accessing |= kind == KIND_WINDOW_START;
}

static void set_lock(struct window_waits *waits, struct relation *relation, enum lock lock)
{
    uint64_t *claims =
        map_insert(&waits->exclusive_claims, key_of(relation->window, relation->peer));

    waits->out_of_memory |= !claims;
    if (claims)
        *claims += (uint64_t)((lock == EXCLUSIVE_LOCK) - (relation->lock == EXCLUSIVE_LOCK));
    relation->lock = lock;
    relation->is_lock_proven = false;
}

/* For a call that has returned. */
static void conclude(struct relation *relation, enum site_kind kind)
{
    if (kind == KIND_WINDOW_WAIT || kind == KIND_POLL)
        relation->is_exposed = false;
    if (kind == KIND_WINDOW_COMPLETE) {
        relation->completes += relation->is_accessing;
        relation->is_accessing = false;
    }
    if (kind == KIND_WINDOW_FLUSH)
        relation->is_lock_proven |= relation->lock && relation->has_pending_access;
    if (kind == KIND_WINDOW_COMPLETE || kind == KIND_WINDOW_FLUSH || kind == KIND_WINDOW_UNLOCK ||
        kind == KIND_WINDOW_FENCE)
        relation->has_pending_access = false;
}

static void conclude_all(struct window_user *user, uint64_t window, enum site_kind kind)
{
    size_t kept = 0;

    for (size_t i = 0; user->relations.items && i < user->active.count; i++) {
        struct relation *relation = &user->relations.items[user->active.items[i]];

        if (relation->window == window)
            conclude(relation, kind);
        if ((relation->is_listed = is_active(relation)))
            user->active.items[kept++] = user->active.items[i];
    }
    user->active.count = kept;
}

void window_waits_take(struct window_waits *waits, int32_t rank, enum site_kind kind,
                       const struct event *end, const rank_list *partners)
{
    uint64_t window = process_comm(&waits->job->ranks[rank].reader->process, end->comm)->id;
    struct window_user *user = &waits->users[rank];
    bool has_returned = !(end->flags & EVENT_UNFINISHED);
    struct relation *relation;

    if (end->flags & EVENT_FAILED)
        return;
    for (size_t i = 0; i < partners->count; i++) {
        if ((relation = add_relation(waits, rank, window, partners->items[i]))) {
            open_epoch(relation, kind);
            list_if_active(waits, user, relation);
        }
    }
    if (!(relation = add_relation(waits, rank, window, end->peer)))
        return;
    if (kind == KIND_WINDOW_LOCK) {
        set_lock(waits, relation, end->tag == LOCK_IS_EXCLUSIVE ? EXCLUSIVE_LOCK : SHARED_LOCK);
        relation->is_locking = !has_returned;
    } else if (kind == KIND_WINDOW_PUT || kind == KIND_WINDOW_GET ||
               kind == KIND_WINDOW_ACCUMULATE) {
        relation->has_pending_access = end->peer != UNKNOWN;
        list_if_active(waits, user, relation);
    } else if (has_returned) {
        if (kind == KIND_WINDOW_UNLOCK)
            set_lock(waits, relation, NO_LOCK);
        if (end->peer == UNKNOWN)
            conclude_all(user, window, kind);
        else
            conclude(relation, kind);
    }
}

static void add(struct window_waits *waits, rank_list *ranks, int32_t rank)
{
    waits->out_of_memory |= !ARRAY_PUSH(*ranks, rank);
}

/* Many libraries serve an access only while its target is in some MPI call. */
static bool makes_no_progress(const struct rank_status *status)
{
    return !status->call;
}

/* The epochs of a rank that has lost or hidden calls cannot be counted against those of others. */
static bool has_all_calls(const struct rank_status *status)
{
    return rank_is_known(status) && !status->losses.counts[LOSS_OVERWRITING_RANKS] &&
           !status->losses.counts[LOSS_HIDING_RANKS];
}

static void find_in_epoch(struct window_waits *waits, const struct window_wait *wait,
                          rank_list *ranks)
{
    const struct rank_status *statuses = waits->job->ranks;
    const struct window_user *user = &waits->users[wait->rank];
    bool is_target = wait->kind == KIND_WINDOW_WAIT;

    for (size_t i = 0; i < user->active.count; i++) {
        const struct relation *own = &user->relations.items[user->active.items[i]];

        if (own->window != wait->window || own->peer == UNKNOWN ||
            !(is_target ? own->is_exposed : own->is_accessing))
            continue;
        struct relation other = relation_of(waits, own->peer, wait->window, wait->rank);

        if (has_all_calls(&statuses[wait->rank]) && has_all_calls(&statuses[own->peer])
                ? (is_target ? other.completes < own->posts : other.posts < own->starts)
                : makes_no_progress(&statuses[own->peer]))
            add(waits, ranks, own->peer);
    }
}

/* With the lock that the rank has asked for on all targets, if it has none of its own. */
static struct relation claim_of(const struct window_waits *waits, int32_t rank, uint64_t window,
                                int32_t target)
{
    struct relation claim = relation_of(waits, rank, window, target);
    struct relation all = relation_of(waits, rank, window, UNKNOWN);

    if (!claim.lock) {
        claim.lock = all.lock;
        claim.is_locking = all.is_locking;
    }
    return claim;
}

enum standing {
    HAS_NO_CLAIM,
    QUEUES,
    MAY_HOLD,
    HOLDS
};

static enum standing standing_of(const struct window_waits *waits, int32_t rank,
                                 const struct relation *claim, uint64_t window, int32_t target)
{
    const struct rank_status *status = &waits->job->ranks[rank];
    bool is_stuck_there =
        comm_of(status) && comm_of(status)->id == window &&
        (status->peer == target ||
         (status->peer == UNKNOWN && (status->meaning.kind == KIND_WINDOW_FLUSH ||
                                      status->meaning.kind == KIND_WINDOW_UNLOCK)));

    for (size_t i = 0; i < status->awaited.count; i++) {
        const struct event *awaited = &status->awaited.items[i];
        const struct comm *comm = process_comm(&status->reader->process, awaited->comm);

        is_stuck_there |= comm && comm->id == window && awaited->peer == target;
    }
    return !claim->lock                          ? HAS_NO_CLAIM
           : claim->is_lock_proven               ? HOLDS
           : claim->is_locking || is_stuck_there ? QUEUES
                                                 : MAY_HOLD;
}

static bool has_exclusive_claim(const struct window_waits *waits, uint64_t window, int32_t target)
{
    const uint64_t *claims = map_find(&waits->exclusive_claims, key_of(window, target));

    return claims && *claims;
}

/* A shared lock also waits for other shared ones if an exclusive one is queued between them. */
static void find_holders(struct window_waits *waits, const struct window_wait *wait, int32_t target,
                         rank_list *ranks)
{
    struct relation own = claim_of(waits, wait->rank, wait->window, target);
    enum standing best = MAY_HOLD;
    size_t known = ranks->count;

    if (!own.lock || !has_exclusive_claim(waits, wait->window, target))
        return;
    for (int32_t rank = 0; rank < waits->job->world_size; rank++) {
        struct relation claim = claim_of(waits, rank, wait->window, target);
        enum standing standing = standing_of(waits, rank, &claim, wait->window, target);
        /* A flush that is only local proves less than it seems to. */
        bool refutes_proof = standing == HOLDS && MAX(own.lock, claim.lock) == EXCLUSIVE_LOCK;

        if (rank == wait->rank || standing < best || (own.is_lock_proven && !refutes_proof))
            continue;
        if (standing > best)
            ranks->count = known;
        best = standing;
        add(waits, ranks, rank);
    }
}

/* The targets that the call needs: the one that it names, or those with accesses to complete. A
 * call that locks all is held up only at those with an exclusive lock. */
static void list_targets(struct window_waits *waits, const struct window_wait *wait,
                         rank_list *targets)
{
    const struct window_user *user = &waits->users[wait->rank];

    if (wait->target != UNKNOWN) {
        if (wait->target >= 0 && wait->target < waits->job->world_size)
            add(waits, targets, wait->target);
    } else if (wait->kind == KIND_WINDOW_LOCK) {
        for (int32_t target = 0; target < waits->job->world_size; target++)
            if (has_exclusive_claim(waits, wait->window, target))
                add(waits, targets, target);
    } else {
        for (size_t i = 0; i < user->active.count; i++) {
            const struct relation *relation = &user->relations.items[user->active.items[i]];

            if (relation->window == wait->window && relation->has_pending_access)
                add(waits, targets, relation->peer);
        }
    }
}

bool window_waits_find(struct window_waits *waits, const struct window_wait *wait, rank_list *ranks)
{
    size_t known = ranks->count;
    rank_list targets = {0};

    find_in_epoch(waits, wait, ranks);
    if (ranks->count > known || wait->kind == KIND_WINDOW_WAIT)
        return false;
    list_targets(waits, wait, &targets);
    for (size_t i = 0; i < targets.count; i++)
        find_holders(waits, wait, targets.items[i], ranks);
    bool has_holders = ranks->count > known;

    for (size_t i = 0; !has_holders && i < targets.count; i++)
        if (makes_no_progress(&waits->job->ranks[targets.items[i]]))
            add(waits, ranks, targets.items[i]);
    ARRAY_FREE(targets);
    return has_holders;
}

void window_waits_free(struct window_waits *waits)
{
    for (int32_t rank = 0; waits->users && rank < waits->job->world_size; rank++) {
        ARRAY_FREE(waits->users[rank].relations);
        ARRAY_FREE(waits->users[rank].active);
        map_free(&waits->users[rank].numbers);
    }
    free(waits->users);
    map_free(&waits->exclusive_claims);
}
