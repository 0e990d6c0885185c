#include "trace/formats/otf2/reading/clock_samples.h"

#include "base/hash.h"
#include "trace/formats/otf2/conventions/worker.h"

enum {
    SAMPLES_PER_LIST = 128
};

/* Receives may overtake each other, but the k-th still ends after the k-th send has begun. */
static void add_sample(struct clock_samples *samples, uint64_t channel, bool is_receive,
                       struct clock_sample sample)
{
    uint64_t *turn = map_insert(&samples->turns, channel + is_receive);

    need_memory(turn);
    sample.key = hash_add(channel, (*turn)++);
    if (samples->count < SAMPLES_PER_LIST)
        need_memory(ARRAY_PUSH(samples->first, sample) && ARRAY_PUSH(samples->last, sample));
    else
        samples->last.items[samples->count % SAMPLES_PER_LIST] = sample;
    samples->count++;
}

void clock_samples_take_message(struct clock_samples *samples, const struct process *process,
                                const struct event *message, int64_t begin_ns, int64_t found_ns)
{
    bool is_receive = message->kind == EVENT_RECEIVE;
    uint64_t sender = (uint64_t)(is_receive ? message->peer : process->rank);
    uint64_t receiver = (uint64_t)(is_receive ? process->rank : message->peer);
    uint64_t comm = hash_add(0, process_comm(process, message->comm)->id);

    add_sample(samples, hash_add(hash_add(comm, sender << 32 | receiver), (uint64_t)message->tag),
               is_receive,
               (struct clock_sample){0, begin_ns, message->time_ns, found_ns, process->rank,
                                     is_receive ? SAMPLE_OF_EFFECT : SAMPLE_OF_CAUSE});
}

void clock_samples_take_collective(struct clock_samples *samples, const struct process *process,
                                   const struct event *end, struct meaning meaning,
                                   int64_t begin_ns)
{
    const struct comm *comm = process_comm(process, end->comm);
    bool is_rooted = meaning.kind == KIND_ONE_TO_ALL || meaning.kind == KIND_ALL_TO_ONE;
    bool is_cause = (end->peer == process->rank) == (meaning.kind == KIND_ONE_TO_ALL);

    /* In any other, or one without data, a member need not wait for anyone. */
    if (comm->id == COMM_ID_SELF || comm->remote_group || meaning.traits ||
        (meaning.kind != KIND_BARRIER &&
         ((!is_rooted && meaning.kind != KIND_ALL_TO_ALL) || end->bytes <= 0)))
        return;
    add_sample(samples, hash_add(1, comm->id), false,
               (struct clock_sample){0, begin_ns, end->time_ns, end->time_ns, process->rank,
                                     !is_rooted ? SAMPLE_OF_MEETING
                                     : is_cause ? SAMPLE_OF_CAUSE
                                                : SAMPLE_OF_EFFECT});
}

void clock_samples_free(struct clock_samples *samples)
{
    ARRAY_FREE(samples->first);
    ARRAY_FREE(samples->last);
    map_free(&samples->turns);
}
