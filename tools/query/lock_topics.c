/* Topics about locks. A wait was contended if it failed, or if a hold that stood in its way ended
 * during it. */
#include "base/hash.h"
#include "query/topics.h"

#define NO_LOCKS \
    "the trace has no waits for locks; a program reports them with rankweave_lock_wait()"

struct lock_row {
    struct group_row row;
    int64_t waits, contended, gave_up, wait_ns, contended_wait_ns, max_wait_ns;
    int64_t holds, shared_holds, hold_ns, max_hold_ns;
};

static uint64_t release_key(const struct item *item, bool is_shared)
{
    const char *address = item_text(item, "address");
    uint64_t lock = address ? hash_add_text(0, address) : item->site->name_hash;

    return hash_add(hash_add(lock, item->thread->source->subprocess), is_shared);
}

static bool is_shared(const struct item *item)
{
    return item_integer(item, "shared", 0);
}

static bool has_given_up(const struct item *wait)
{
    return item_integer(wait, "gave_up", 0);
}

static bool was_released_during(const struct map *releases, const struct item *wait, bool shared)
{
    const uint64_t *time_ns = map_find(releases, release_key(wait, shared));

    return time_ns && (int64_t)*time_ns > wait->start_ns;
}

static bool is_contended(const struct answer *answer, const struct item *wait)
{
    return has_given_up(wait) || wait->event->flags & EVENT_UNFINISHED ||
           was_released_during(answer->state, wait, false) ||
           (!is_shared(wait) && was_released_during(answer->state, wait, true));
}

static void note_release(struct answer *answer, const struct item *item)
{
    if (!(item->roles & ROLE_LOCK_HOLD))
        return;
    uint64_t *time_ns = map_insert(answer->state, release_key(item, is_shared(item)));

    if (answer_check(answer, time_ns))
        *time_ns = (uint64_t)item->event->time_ns;
}

static void forget_releases(struct answer *answer)
{
    map_free(answer->state);
}

static void count_lock(struct answer *answer, const struct item *item)
{
    struct lock_row *lock =
        item->is_selected ? answer_row(answer, item, item->site->name_hash, NULL) : NULL;

    note_release(answer, item);
    if (!lock)
        return;
    if (item->roles & ROLE_LOCK_HOLD) {
        lock->holds++;
        lock->shared_holds += is_shared(item);
        add_to(&lock->hold_ns, item->duration_ns);
        lock->max_hold_ns = MAX(lock->max_hold_ns, item->duration_ns);
        return;
    }
    lock->waits++;
    lock->gave_up += has_given_up(item);
    add_to(&lock->wait_ns, item->duration_ns);
    lock->max_wait_ns = MAX(lock->max_wait_ns, item->duration_ns);
    if (is_contended(answer, item)) {
        lock->contended++;
        add_to(&lock->contended_wait_ns, item->duration_ns);
    }
}

static void write_lock(struct answer *answer, const struct group_row *row)
{
    const struct lock_row *lock = (const struct lock_row *)row;

    answer_write(answer, row,
                 CELLS(text_cell(row->name), INTEGER_CELL(lock->waits),
                       INTEGER_CELL(lock->contended), INTEGER_CELL(lock->gave_up),
                       DURATION_CELL(lock->wait_ns), DURATION_CELL(lock->contended_wait_ns),
                       DURATION_CELL(lock->max_wait_ns), INTEGER_CELL(lock->holds),
                       INTEGER_CELL(lock->shared_holds), DURATION_CELL(lock->hold_ns),
                       DURATION_CELL(lock->max_hold_ns)));
}

static void list_wait(struct answer *answer, const struct item *item)
{
    note_release(answer, item);
    if (item->is_selected && item->roles & ROLE_LOCK_WAIT)
        answer_list(answer, item->thread,
                    CELLS(text_cell(item->site->name), text_cell(item_text(item, "address")),
                          MOMENT_CELL(item->start_ns), DURATION_CELL(item->duration_ns),
                          BOOL_CELL(is_shared(item)), BOOL_CELL(is_contended(answer, item)),
                          BOOL_CELL(has_given_up(item)),
                          text_cell(item->parent ? item->parent->name : NULL)));
}

const struct topic lock_topics[] = {
    {"locks", "waiting, contention and holding, by the name of the lock",
     "name waits contended gave_up wait_ns contended_wait_ns max_wait_ns holds shared_holds "
     "hold_ns max_hold_ns",
     "-wait_ns", ROLE_LOCK_WAIT | ROLE_LOCK_HOLD, .sees_unselected = true, .visit = count_lock,
     .row_size = sizeof(struct lock_row), .write_row = write_lock, .state_size = sizeof(struct map),
     .end_rank = forget_releases, .when_absent = NO_LOCKS},
    {"lock-waits", "each wait for a lock",
     "name address start_ns duration_ns shared contended gave_up parent", NULL,
     ROLE_LOCK_WAIT | ROLE_LOCK_HOLD, .sees_unselected = true, .visit = list_wait,
     .state_size = sizeof(struct map), .end_rank = forget_releases, .when_absent = NO_LOCKS},
    {0}};
