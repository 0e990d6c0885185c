#include "trace/pipeline/notes.h"

#include "trace/pipeline/job.h"

enum {
    NOTES_PER_PARCEL = PARCEL_SIZE_LIMIT / sizeof(struct note)
};

struct delivery {
    struct job *job;
    note_handler *handler;
    void *context;
};

bool notes_post(struct job *job, struct note note)
{
    if (team_member_of(job->team, note.rank) < 0)
        return false;
    job_check(job, ARRAY_PUSH(job->outbox.notes, note));
    return true;
}

/* A counting sort by member, which keeps each member's notes in order. It visits only the members
 * that get something. */
static bool pack(struct outbox *outbox, const struct team *team)
{
    const struct note *notes = outbox->notes.items;
    size_t start = 0;

    if (!ARRAY_EXTEND(outbox->places, (size_t)team->size) ||
        !ARRAY_RESERVE(outbox->sorted, outbox->notes.count))
        return false;
    size_t *places = outbox->places.items;
    for (size_t i = 0; i < outbox->notes.count; i++) {
        int32_t member = team_member_of(team, notes[i].rank);
        if (!places[member]++ && !ARRAY_PUSH(outbox->addressees, member))
            return false;
    }
    for (size_t i = 0; i < outbox->addressees.count; i++) {
        int32_t member = outbox->addressees.items[i];
        size_t end = start + places[member];
        places[member] = start;
        for (size_t count; start < end; start += count) {
            count = MIN(end - start, (size_t)NOTES_PER_PARCEL);
            if (!ARRAY_PUSH(outbox->parcels, (struct parcel){member, outbox->sorted.items + start,
                                                             count * sizeof *notes}))
                return false;
        }
    }
    for (size_t i = 0; i < outbox->notes.count; i++)
        outbox->sorted.items[places[team_member_of(team, notes[i].rank)]++] = notes[i];
    for (size_t i = 0; i < outbox->addressees.count; i++)
        places[outbox->addressees.items[i]] = 0;
    return true;
}

static void deliver(void *context, const struct parcel *parcel)
{
    const struct delivery *delivery = context;
    struct job *job = delivery->job;
    const struct note *notes = parcel->data;

    for (size_t i = 0; i < parcel->size / sizeof *notes && !job->failed_here; i++)
        delivery->handler(job, job_find_rank(job, notes[i].rank), &notes[i], delivery->context);
}

bool notes_exchange(struct job *job, note_handler *handler, void *context)
{
    struct outbox *outbox = &job->outbox;
    struct delivery delivery = {job, handler, context};
    int64_t any = outbox->notes.count > 0;

    outbox->parcels.count = outbox->addressees.count = 0;
    if (job->failed_here || !job_check(job, pack(outbox, job->team)))
        outbox->parcels.count = 0;
    outbox->notes.count = 0;
    return job_exchange(job, &(struct exchange){outbox->parcels.items, outbox->parcels.count,
                                                deliver, &delivery, &any, 1}) &&
           any;
}

void outbox_free(struct outbox *outbox)
{
    ARRAY_FREE(outbox->notes);
    ARRAY_FREE(outbox->sorted);
    ARRAY_FREE(outbox->parcels);
    ARRAY_FREE(outbox->places);
    ARRAY_FREE(outbox->addressees);
}
