#include "trace/pipeline/barriers.h"

#include "base/hash.h"
#include "trace/pipeline/job.h"

struct barrier {
    uint64_t key;
    int64_t below_ns;  /* the latest entry of this rank and those under it */
    int64_t latest_ns; /* the latest known at all */
    int64_t told_parent_ns, told_children_ns;
    uint32_t comm; /* 0 until this rank enters */
    bool left;
};

uint64_t barrier_key(const struct process *process, const struct event *event)
{
    return hash_add(hash_add(0, process_comm(process, event->comm)->id), event->ordinal);
}

int32_t barrier_parent(const struct process *process, uint32_t comm)
{
    int32_t own = process_comm(process, comm)->own_rank;

    return own ? process_world_rank(process, comm, (own - 1) / BARRIER_FAN) : UNKNOWN;
}

int32_t barrier_child(const struct process *process, uint32_t comm, int32_t number)
{
    return process_world_rank(process, comm,
                              process_comm(process, comm)->own_rank * BARRIER_FAN + 1 + number);
}

static struct barrier *find(const struct barriers *barriers, uint64_t key)
{
    const uint64_t *number = map_find(&barriers->index_by_key, key);

    return number && *number ? &barriers->open.items[*number - 1] : NULL;
}

static struct barrier *find_or_add(struct barriers *barriers, uint64_t key)
{
    uint64_t *number = map_insert(&barriers->index_by_key, key);

    if (number && !*number &&
        ARRAY_PUSH(barriers->open,
                   (struct barrier){key, NO_TIME, NO_TIME, NO_TIME, NO_TIME, 0, false}))
        *number = barriers->open.count;
    return number && *number ? &barriers->open.items[*number - 1] : NULL;
}

bool barriers_enter(struct job_rank *rank, const struct event *entry)
{
    struct barrier *barrier = find_or_add(&rank->barriers, barrier_key(rank->process, entry));

    if (!barrier)
        return false;
    barrier->comm = entry->comm;
    barrier->below_ns = MAX(barrier->below_ns, entry->time_ns);
    barrier->latest_ns = MAX(barrier->latest_ns, entry->time_ns);
    return true;
}

bool barriers_take_note(struct job_rank *rank, const struct note *note)
{
    struct barrier *barrier = find_or_add(&rank->barriers, note->key);

    if (!barrier)
        return false;
    if (note->kind == NOTE_BARRIER_UP)
        barrier->below_ns = MAX(barrier->below_ns, note->time_ns);
    if (note->time_ns > barrier->latest_ns) {
        barrier->latest_ns = note->time_ns;
        rank->repair.is_stale = true;
    }
    return true;
}

int64_t barriers_latest_entry(const struct job_rank *rank, const struct event *exit)
{
    const struct barrier *barrier = find(&rank->barriers, barrier_key(rank->process, exit));

    return barrier ? barrier->latest_ns : NO_TIME;
}

static void post_notes(struct job *job, const struct process *process, struct barrier *barrier)
{
    struct note note = {.key = barrier->key};

    if (barrier->below_ns > barrier->told_parent_ns) {
        note.kind = NOTE_BARRIER_UP;
        note.time_ns = barrier->told_parent_ns = barrier->below_ns;
        note.rank = barrier_parent(process, barrier->comm);
        notes_post(job, note);
    }
    if (barrier->latest_ns > barrier->told_children_ns) {
        note.kind = NOTE_BARRIER_DOWN;
        note.time_ns = barrier->told_children_ns = barrier->latest_ns;
        for (int32_t child = 0; child < BARRIER_FAN; child++) {
            note.rank = barrier_child(process, barrier->comm, child);
            if (note.rank == UNKNOWN)
                break;
            notes_post(job, note);
        }
    }
}

void barriers_post_notes(struct job *job, struct job_rank *rank)
{
    for (size_t i = 0; i < rank->barriers.open.count; i++)
        if (rank->barriers.open.items[i].comm)
            post_notes(job, rank->process, &rank->barriers.open.items[i]);
}

void barriers_leave(struct job_rank *rank, const struct event *exit)
{
    struct barrier *barrier = find(&rank->barriers, barrier_key(rank->process, exit));

    if (barrier)
        barrier->left = true;
}

bool barriers_tidy(struct barriers *barriers, int64_t too_early_ns)
{
    size_t count = barriers->open.count;

    barriers->open.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct barrier barrier = barriers->open.items[i];
        map_remove(&barriers->index_by_key, barrier.key);
        if (barrier.left || (!barrier.comm && barrier.latest_ns < too_early_ns))
            continue;
        struct barrier *kept = find_or_add(barriers, barrier.key);
        if (!kept)
            return false;
        *kept = barrier;
    }
    return true;
}

void barriers_free(struct barriers *barriers)
{
    ARRAY_FREE(barriers->open);
    map_free(&barriers->index_by_key);
}
