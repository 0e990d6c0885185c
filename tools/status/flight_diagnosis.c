#include "status/flight_diagnosis.h"

#include "base/hash.h"
#include "base/wording.h"

#include <stdio.h>
#include <string.h>

enum {
    NAMED_CAMP_LIMIT = 4
};

struct flight_inquiry {
    const struct flight_waits *waits;
    const struct flight_dumps *dumps;
    struct diagnosis *diagnosis;
    bool out_of_memory;
};

struct operation_title flight_entry_title(const struct flight_dumps *dumps,
                                          const struct flight_entry *entry)
{
    struct operation_title title;
    char number[32] = "";

    if (!entry->is_message)
        snprintf(number, sizeof number, " number %lld", (long long)entry->number);
    snprintf(title.text, sizeof title.text, "%.100s%s on %.220s", entry->name, number,
             dumps->groups.items[entry->group].title);
    return title;
}

static void add(struct flight_inquiry *inquiry, rank_list *ranks, int32_t rank)
{
    inquiry->out_of_memory |= !ARRAY_PUSH(*ranks, rank);
}

static struct text named(const rank_list *ranks)
{
    return ranks_named(ranks->items, ranks->count);
}

static bool are_alike(const struct flight_entry *a, const struct flight_entry *b)
{
    if (a->operation != b->operation || !a->operation)
        return a->operation == b->operation && a->name == b->name;
    return !a->operation->has_equal_inputs || (a->elements == b->elements && a->type == b->type);
}

/* A batch of collectives has one number, and its first stands for it. */
static bool is_compared(const struct flight_rank *rank, size_t index)
{
    const struct flight_entry *entry = &rank->entries.items[index];

    return !entry->is_message &&
           (!index || entry[-1].is_message || entry[-1].group != entry->group ||
            entry[-1].number != entry->number);
}

/* The earliest of its group, or NULL. What has completed on both ranks did no harm. */
static const struct flight_entry *first_mismatch(struct flight_inquiry *inquiry)
{
    const struct flight_entry *found = NULL;
    struct map seen = {0};

    for (size_t r = 0; r < inquiry->dumps->ranks.count; r++) {
        const struct flight_rank *rank = &inquiry->dumps->ranks.items[r];

        for (size_t i = 0; i < rank->entries.count && !inquiry->out_of_memory; i++) {
            const struct flight_entry *entry = &rank->entries.items[i];
            uint64_t *first = is_compared(rank, i)
                                  ? map_insert(&seen, hash_add(hash_add(0, entry->group),
                                                               (uint64_t)entry->number))
                                  : NULL;

            inquiry->out_of_memory = !first && is_compared(rank, i);
            if (!first)
                continue;
            *first = *first ?: (uintptr_t)entry;
            const struct flight_entry *other = (const struct flight_entry *)*first;

            if (!are_alike(entry, other) &&
                (entry->progress != FLIGHT_COMPLETED || other->progress != FLIGHT_COMPLETED) &&
                (!found || (found->group == entry->group && found->number > entry->number)))
                found = entry;
        }
    }
    map_free(&seen);
    return found;
}

static const struct flight_entry *counterpart(const struct flight_rank *rank,
                                              const struct flight_entry *collective)
{
    for (size_t i = 0; i < rank->entries.count; i++)
        if (is_compared(rank, i) && rank->entries.items[i].group == collective->group &&
            rank->entries.items[i].number == collective->number)
            return &rank->entries.items[i];
    return NULL;
}

/* The ranks that made the same call. */
struct camp {
    const struct flight_entry *call;
    rank_list ranks;
};

typedef ARRAY(struct camp) camp_list;

static int compare_camps(const void *left, const void *right)
{
    const rank_list *a = &((const struct camp *)left)->ranks,
                    *b = &((const struct camp *)right)->ranks;

    return COMPARE(b->count, a->count) ?: COMPARE(*a->items, *b->items);
}

static void find_camps(struct flight_inquiry *inquiry, const struct flight_entry *collective,
                       camp_list *camps)
{
    for (size_t rank = 0; rank < inquiry->dumps->ranks.count && !inquiry->out_of_memory; rank++) {
        const struct flight_entry *call =
            counterpart(&inquiry->dumps->ranks.items[rank], collective);
        size_t camp = 0;

        if (!call)
            continue;
        while (camp < camps->count && !are_alike(camps->items[camp].call, call))
            camp++;
        if (camp < camps->count || ARRAY_PUSH(*camps, (struct camp){.call = call}))
            add(inquiry, &camps->items[camp].ranks, (int32_t)rank);
        else
            inquiry->out_of_memory = true;
    }
    if (camps->count && !inquiry->out_of_memory)
        qsort(camps->items, camps->count, sizeof *camps->items, compare_camps);
}

static bool find_mismatch(struct flight_inquiry *inquiry)
{
    const struct flight_entry *collective = first_mismatch(inquiry);
    struct diagnosis *diagnosis = inquiry->diagnosis;
    camp_list camps = {0};

    if (!collective)
        return false;
    find_camps(inquiry, collective, &camps);
    bool is_tied = camps.count > 1 && camps.items[0].ranks.count == camps.items[1].ranks.count;

    diagnosis->kind = "mismatch";
    diagnosis_say(diagnosis, "Ranks made different calls as collective number %lld on %s:",
                  (long long)collective->number,
                  inquiry->dumps->groups.items[collective->group].title);
    for (size_t i = 0; i < camps.count; i++) {
        struct camp *camp = &camps.items[i];

        if (i < NAMED_CAMP_LIMIT)
            diagnosis_say(diagnosis, "%s %s called %.100s", i ? ";" : "", named(&camp->ranks).text,
                          camp->call->name);
        if (i < NAMED_CAMP_LIMIT && *camp->call->type)
            diagnosis_say(diagnosis, " on %s of %.40s",
                          counted((uint64_t)camp->call->elements, "element").text,
                          camp->call->type);
        for (size_t at = 0; (i || is_tied) && at < camp->ranks.count; at++)
            add(inquiry, &diagnosis->culprits, camp->ranks.items[at]);
        ARRAY_FREE(camp->ranks);
    }
    diagnosis_say(diagnosis, camps.count > NAMED_CAMP_LIMIT ? "; and others differ too." : ".");
    ARRAY_FREE(camps);
    return true;
}

static const struct flight_entry *entry_of(const struct flight_inquiry *inquiry,
                                           const struct flight_wait *wait)
{
    return inquiry->waits->places[*wait->ranks.items].entry;
}

/* A rank that is the last in a collective, which the others have left, is merely behind. */
static bool is_held_up(const struct flight_inquiry *inquiry, int32_t rank)
{
    const struct flight_place *place = &inquiry->waits->places[rank];

    return place->entry && (place->entry->is_message || place->wait->targets.count ||
                            place->wait->ranks.count > 1 ||
                            !inquiry->dumps->groups.items[place->entry->group].states_members);
}

/* Gives the awaited ranks that nothing holds up and that have, or lack, a dump. Returns the first
 * wait for any of them, with its own share of them in `of_first`; or NULL. */
static const struct flight_wait *find_absent(struct flight_inquiry *inquiry, bool has_dump,
                                             rank_list *all, rank_list *of_first)
{
    const struct flight_wait *first = NULL;

    for (size_t i = 0; i < inquiry->waits->all.count; i++) {
        const struct flight_wait *wait = inquiry->waits->all.items[i];

        for (size_t at = 0; wait->ranks.count && at < wait->targets.count; at++) {
            int32_t rank = wait->targets.items[at];

            if (is_held_up(inquiry, rank) || inquiry->dumps->ranks.items[rank].has_dump != has_dump)
                continue;
            first = first ?: wait;
            add(inquiry, all, rank);
            if (first == wait)
                add(inquiry, of_first, rank);
        }
    }
    rank_list_tidy(all);
    return first;
}

static bool find_not_entered(struct flight_inquiry *inquiry)
{
    struct diagnosis *diagnosis = inquiry->diagnosis;
    rank_list absent = {0};
    const struct flight_wait *wait = find_absent(inquiry, true, &diagnosis->culprits, &absent);

    if (wait) {
        const struct flight_entry *entry = entry_of(inquiry, wait);

        diagnosis->kind = entry->is_message ? "waiting" : "not_entered";
        diagnosis_say(diagnosis, "%s never entered %s%s, unlike %s.", named(&absent).text,
                      entry->is_message ? "the other end of " : "",
                      flight_entry_title(inquiry->dumps, entry).text, named(&wait->ranks).text);
        if (diagnosis->culprits.count > absent.count)
            diagnosis_say(diagnosis, " In all, others wait for %s.",
                          named(&diagnosis->culprits).text);
        if (!flight_entry_is_open(entry))
            diagnosis_say(diagnosis,
                          " There it has failed, unless the dumps are of different moments.");
    }
    ARRAY_FREE(absent);
    return wait;
}

static bool find_missing_dump(struct flight_inquiry *inquiry)
{
    rank_list all = {0}, absent = {0};
    const struct flight_wait *wait = find_absent(inquiry, false, &all, &absent);

    if (wait) {
        inquiry->diagnosis->kind = "unknown";
        diagnosis_say(inquiry->diagnosis,
                      "%s left no dump, and may have died or never entered %s, which holds up %s.",
                      named(&absent).text,
                      flight_entry_title(inquiry->dumps, entry_of(inquiry, wait)).text,
                      named(&wait->ranks).text);
    }
    ARRAY_FREE(all);
    ARRAY_FREE(absent);
    return wait;
}

/* NULL unless one of its targets waits on somebody too. */
static const struct flight_wait *next_wait(const struct flight_inquiry *inquiry,
                                           const struct flight_wait *wait)
{
    for (size_t i = 0; i < wait->targets.count; i++) {
        const struct flight_wait *next = inquiry->waits->places[wait->targets.items[i]].wait;

        if (next && next->targets.count)
            return next;
    }
    return NULL;
}

/* A wait in a cycle, or NULL. */
static const struct flight_wait *find_cycle(const struct flight_inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->waits->all.count; i++) {
        const struct flight_wait *slow = inquiry->waits->all.items[i], *fast = slow;

        while (slow->ranks.count && (fast = next_wait(inquiry, fast)) &&
               (fast = next_wait(inquiry, fast)))
            if ((slow = next_wait(inquiry, slow)) == fast)
                return slow;
    }
    return NULL;
}

/* As with NCCL's own records, a few ranks that disagree with many are the cause. */
static bool find_deadlock(struct flight_inquiry *inquiry)
{
    struct diagnosis *diagnosis = inquiry->diagnosis;
    const struct flight_wait *first = find_cycle(inquiry), *wait = first;
    size_t fewest = SIZE_MAX, said = 0;

    if (!first)
        return false;
    diagnosis->kind = "deadlock";
    diagnosis_say(diagnosis, "Ranks wait for each other:");
    do {
        if (said++ < NAMED_CAMP_LIMIT)
            diagnosis_say(diagnosis, "%s %s in %s", wait == first ? "" : ";",
                          named(&wait->ranks).text,
                          flight_entry_title(inquiry->dumps, entry_of(inquiry, wait)).text);
        if (wait->ranks.count < fewest)
            diagnosis->culprits.count = 0;
        fewest = MIN(fewest, wait->ranks.count);
        for (size_t i = 0; wait->ranks.count == fewest && i < fewest; i++)
            add(inquiry, &diagnosis->culprits, wait->ranks.items[i]);
    } while ((wait = next_wait(inquiry, wait)) && wait != first);
    diagnosis_say(diagnosis, said > NAMED_CAMP_LIMIT ? "; and others." : ".");
    return true;
}

static bool find_stall(struct flight_inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->waits->all.count; i++) {
        const struct flight_wait *wait = inquiry->waits->all.items[i];

        if (!wait->ranks.count || wait->targets.count)
            continue;
        const struct flight_entry *entry = entry_of(inquiry, wait);

        inquiry->diagnosis->kind = "unknown";
        diagnosis_say(inquiry->diagnosis, "%s did not finish %s. %s", named(&wait->ranks).text,
                      flight_entry_title(inquiry->dumps, entry).text,
                      inquiry->dumps->groups.items[entry->group].states_members
                          ? "No known rank is missing from it, so it was still running, or a GPU "
                            "or the network has failed."
                          : "The dumps do not list that group's members, so one that has never "
                            "used it may be missing.");
        return true;
    }
    return false;
}

static void conclude_without_waits(struct flight_inquiry *inquiry)
{
    rank_list missing = {0};
    bool has_entries = false;

    for (size_t rank = 0; rank < inquiry->dumps->ranks.count; rank++) {
        has_entries |= inquiry->dumps->ranks.items[rank].entries.count > 0;
        if (!inquiry->dumps->ranks.items[rank].has_dump)
            add(inquiry, &missing, (int32_t)rank);
    }
    inquiry->diagnosis->kind = missing.count || !has_entries ? "unknown" : "none";
    diagnosis_say(
        inquiry->diagnosis,
        has_entries ? "No dump shows a rank that waits for another."
                    : "The dumps hold no operations; TORCH_FR_BUFFER_SIZE says how many are kept.");
    if (missing.count)
        diagnosis_say(inquiry->diagnosis, " There is none of %s.", named(&missing).text);
    ARRAY_FREE(missing);
}

bool flight_diagnose(const struct flight_waits *waits, struct diagnosis *diagnosis)
{
    struct flight_inquiry inquiry = {waits, waits->dumps, diagnosis, false};

    if (!find_mismatch(&inquiry) && !find_not_entered(&inquiry) && !find_deadlock(&inquiry) &&
        !find_missing_dump(&inquiry) && !find_stall(&inquiry))
        conclude_without_waits(&inquiry);
    if (*diagnosis->text == 'r')
        *diagnosis->text = 'R';
    rank_list_tidy(&diagnosis->culprits);
    return !inquiry.out_of_memory;
}
