#include "trace/assembly/workers.h"

#include "base/hash.h"
#include "spool/format/family_format.h"
#include "spool/reader/reader_state.h"
#include "trace/sources/nccl/joining.h"

#include <stdio.h>
#include <string.h>

struct membership {
    uint64_t comm;
    int32_t size, place;
    /* What orders communicators of one size: the least of each among the members. */
    uint32_t launched_rank;
    int64_t start_ns;
    size_t spool;
};

struct ranking {
    struct reader *const *spools;
    size_t count;
    ARRAY(struct membership) members;
    int32_t *ranks; /* by spool; UNKNOWN for one that is no member */
    int64_t next_rank;
};

static struct process *process_of(const struct ranking *ranking, size_t spool)
{
    return &ranking->spools[spool]->process;
}

static struct spool_file *file_of(const struct ranking *ranking, size_t spool)
{
    return &((struct spool_reader *)ranking->spools[spool])->file;
}

static bool list_members(struct ranking *ranking)
{
    for (size_t spool = 0; spool < ranking->count; spool++) {
        const struct process *process = process_of(ranking, spool);
        const struct calibration *clock = &process->calibration;
        const struct nccl_definitions *nccl = &file_of(ranking, spool)->nccl;

        for (size_t i = 0; i < nccl->comms.count; i++) {
            const struct nccl_comm_block *comm = &nccl->comms.items[i].block;
            struct membership member = {hash_add(comm->hash, (uint64_t)comm->size),
                                        comm->size,
                                        comm->own_rank,
                                        (uint32_t)process->rank,
                                        clock->wall_ns - (clock->last_ns - clock->first_ns),
                                        spool};

            if (!ARRAY_PUSH(ranking->members, member))
                return false;
        }
    }
    return true;
}

static int by_comm_and_launched_rank(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;

    return COMPARE(a->comm, b->comm) ?: COMPARE(a->launched_rank, b->launched_rank);
}

static int by_precedence(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;

    return COMPARE(b->size, a->size)
               ?: COMPARE(a->launched_rank, b->launched_rank)
               ?: COMPARE(a->start_ns, b->start_ns)
               ?: COMPARE(a->comm, b->comm) ?: COMPARE(a->place, b->place);
}

static void sort_members(struct ranking *ranking, int (*compare)(const void *, const void *))
{
    qsort(ranking->members.items, ranking->members.count, sizeof(struct membership), compare);
}

static struct membership *end_of_comm(const struct ranking *ranking, struct membership *member)
{
    const struct membership *last = &ranking->members.items[ranking->members.count - 1];

    while (member < last && member[1].comm == member->comm)
        member++;
    return member + 1;
}

static bool members_share_a_rank(struct ranking *ranking)
{
    const struct membership *members = ranking->members.items;

    sort_members(ranking, by_comm_and_launched_rank);
    for (size_t i = 1; i < ranking->members.count; i++)
        if (by_comm_and_launched_rank(&members[i - 1], &members[i]) == 0 &&
            members[i - 1].spool != members[i].spool && members[i - 1].place != members[i].place)
            return true;
    return false;
}

static void put_largest_comms_first(struct ranking *ranking)
{
    struct membership *first = ranking->members.items, *end;

    for (; first < ranking->members.items + ranking->members.count; first = end) {
        int64_t start_ns = INT64_MAX;

        end = end_of_comm(ranking, first);
        for (const struct membership *member = first; member < end; member++)
            start_ns = MIN(start_ns, member->start_ns);
        for (struct membership *member = first; member < end; member++) {
            member->launched_rank = first->launched_rank;
            member->start_ns = start_ns;
        }
    }
    sort_members(ranking, by_precedence);
}

/* A member with no spool keeps its rank free, unless it may have had one from another communicator.
 */
static void number_comm(struct ranking *ranking, const struct membership *first,
                        const struct membership *end)
{
    bool is_all_new = true;
    int32_t next_place = 0;

    for (const struct membership *member = first; member < end; member++)
        is_all_new &= ranking->ranks[member->spool] == UNKNOWN;
    for (const struct membership *member = first; member < end; member++) {
        ranking->next_rank += is_all_new ? MAX(member->place - next_place, 0) : 0;
        next_place = member->place + 1;
        if (ranking->ranks[member->spool] != UNKNOWN)
            continue;
        ranking->ranks[member->spool] = (int32_t)MIN(ranking->next_rank, RANK_LIMIT);
        ranking->next_rank++;
    }
    ranking->next_rank += is_all_new ? MAX(first->size - next_place, 0) : 0;
}

struct string_entry *family_entry(struct string_table *families, const struct process *process,
                                  int32_t rank)
{
    const struct string_entry *host = string_table_add(families, 0, process->host);

    return host ? string_table_add(families, ((uint64_t)host->number + 1) << 32 | (uint32_t)rank,
                                   process->family)
                : NULL;
}

/* Keeps in a family's entry the spool of its worker with the lowest rank, counted from 1. */
static bool note_worker(const struct ranking *ranking, struct string_entry *family, size_t spool)
{
    uint64_t *first = family ? &family->value : NULL;

    if (first && (!*first || ranking->ranks[spool] < ranking->ranks[*first - 1]))
        *first = spool + 1;
    return first;
}

/* A rank's description has only its leader's metadata, and the parent's is about the whole job. */
static bool step_down(struct process *parent, struct process *worker)
{
    struct detail detail, own;

    parent->leads_family = false;
    if (!*parent->name)
        snprintf(parent->name, sizeof parent->name, "parent %lld", (long long)parent->system_id);
    for (size_t offset = 0; details_next(details_in(&parent->metadata), &offset, &detail);)
        if (!details_find(details_in(&worker->metadata), detail.key, &own) &&
            !details_add(&worker->metadata, &detail))
            return false;
    return true;
}

/* A task that has no worker stays a rank, after all of them. */
static bool place_the_others(struct ranking *ranking)
{
    struct string_table families = {0};
    struct map later_ranks = {0}; /* they count from 1 */
    bool placed = true;

    for (size_t i = 0; placed && i < ranking->count; i++) {
        const struct process *process = process_of(ranking, i);

        placed = ranking->ranks[i] == UNKNOWN ||
                 (note_worker(ranking, family_entry(&families, process, process->rank), i) &&
                  note_worker(ranking, family_entry(&families, process, UNKNOWN), i));
    }
    for (size_t i = 0; placed && i < ranking->count; i++) {
        struct process *process = process_of(ranking, i);
        const struct string_entry *family = family_entry(&families, process, process->rank);
        uint64_t *later;

        if (!(placed = family) || ranking->ranks[i] != UNKNOWN)
            continue;
        if (family->value) {
            process->rank = ranking->ranks[family->value - 1];
            placed = !process->leads_family ||
                     step_down(process, process_of(ranking, family->value - 1));
        } else if (process->rank != UNKNOWN &&
                   (placed = (later = map_insert(&later_ranks, (uint64_t)process->rank)))) {
            *later = *later ? *later : (uint64_t)++ranking->next_rank;
            process->rank = (int32_t)MIN(*later - 1, RANK_LIMIT);
        }
    }
    string_table_free(&families);
    map_free(&later_ranks);
    return placed;
}

static bool is_over(void *unused, const struct nccl_operation *operation)
{
    (void)unused;
    return operation->fate != NCCL_RUNNING && operation->fate != NCCL_QUEUED;
}

/* Python's forked workers leave by _exit(), which their spools cannot tell from a kill. They have
 * finished if their parents have, and none of them lives or was left in an operation. */
static void finish_workers_that_left(const struct ranking *ranking)
{
    struct nccl_progress progress = {0};
    bool has_parent = false, has_unfinished = false, have_left = true;

    for (size_t i = 0; i < ranking->count; i++) {
        const struct process *process = process_of(ranking, i);

        has_parent |= process->leads_family;
        has_unfinished |= !process->finished && ranking->ranks[i] != UNKNOWN;
        have_left &= process->finished || (!process->leads_family && !process->is_alive);
    }
    have_left &= has_parent && has_unfinished;
    for (size_t i = 0; have_left && i < ranking->count; i++)
        have_left = nccl_progress_add(&progress, file_of(ranking, i));
    for (size_t i = 0; have_left && i < ranking->count; i++)
        have_left = nccl_join_records(file_of(ranking, i), &progress, is_over, NULL);
    for (size_t i = 0; have_left && i < ranking->count; i++)
        process_of(ranking, i)->finished |= ranking->ranks[i] != UNKNOWN;
    map_free(&progress.counts);
}

static bool renumber(struct ranking *ranking)
{
    struct membership *first = ranking->members.items, *end;

    if (!(ranking->ranks = malloc(ranking->count * sizeof *ranking->ranks)))
        return false;
    for (size_t i = 0; i < ranking->count; i++)
        ranking->ranks[i] = UNKNOWN;
    put_largest_comms_first(ranking);
    for (; first < ranking->members.items + ranking->members.count; first = end)
        number_comm(ranking, first, end = end_of_comm(ranking, first));
    finish_workers_that_left(ranking);
    if (!place_the_others(ranking))
        return false;
    for (size_t i = 0; i < ranking->count; i++) {
        struct process *process = process_of(ranking, i);

        process->world_size = (int32_t)MIN(ranking->next_rank, RANK_LIMIT + 1);
        if (ranking->ranks[i] != UNKNOWN) {
            process->rank = ranking->ranks[i];
            process->leads_family = true;
        }
    }
    return true;
}

/* Keeps, for each host and run, the spool of the lowest rank that PyTorch has numbered. */
static bool note_torch_rank(const struct ranking *ranking, struct string_table *runs, size_t spool)
{
    struct process *process = process_of(ranking, spool);
    char *mark = strchr(process->family, FAMILY_OF_RANK_MARK);

    if (!mark || !process->leads_family)
        return true;
    ranking->ranks[spool] = process->rank;
    *mark = '\0';
    bool is_noted = note_worker(ranking, family_entry(runs, process, UNKNOWN), spool);
    *mark = FAMILY_OF_RANK_MARK;
    return is_noted;
}

/* PyTorch's ranks know their places. The parent that has started them has none, or its launcher's.
 * It joins the first rank of its host, and so do its other children. */
static bool place_parents_of_torch_ranks(const struct ranking *ranking)
{
    struct string_table runs = {0};
    bool placed = true;

    for (size_t i = 0; placed && i < ranking->count; i++)
        placed = note_torch_rank(ranking, &runs, i);
    for (size_t i = 0; placed && i < ranking->count; i++) {
        struct process *process = process_of(ranking, i);
        const struct string_entry *run = family_entry(&runs, process, UNKNOWN);

        if (!(placed = run) || !run->value || process->comms.count)
            continue;
        struct process *first = process_of(ranking, run->value - 1);

        process->rank = first->rank;
        process->world_size = first->world_size;
        memcpy(process->family, first->family, sizeof process->family);
        placed = !process->leads_family || step_down(process, first);
    }
    string_table_free(&runs);
    return placed;
}

bool workers_become_ranks(struct reader *const *spools, size_t count, bool *found)
{
    struct ranking ranking = {spools, count, .next_rank = 0};
    bool has_comms = false, has_torch = false;

    *found = false;
    for (size_t i = 0; i < count; i++) {
        has_comms |= spools[i]->process.comms.count > 0;
        has_torch |= process_calls(&spools[i]->process, LIBRARY_TORCH);
    }
    if (has_torch) {
        ranking.ranks = malloc(count * sizeof *ranking.ranks);
        bool placed = ranking.ranks && place_parents_of_torch_ranks(&ranking);

        free(ranking.ranks);
        return placed;
    }
    if (has_comms)
        return true;
    bool has_memory = list_members(&ranking);

    *found = has_memory && ranking.members.count && members_share_a_rank(&ranking);
    if (*found)
        has_memory = renumber(&ranking);
    ARRAY_FREE(ranking.members);
    free(ranking.ranks);
    return has_memory;
}
