/* Turns the records of MPI calls into events: slices, and the messages within them. */
#ifndef RANKWEAVE_SPOOL_READER_CALLS_H
#define RANKWEAVE_SPOOL_READER_CALLS_H

#include "spool/reader/posted.h"

/* A call that has been entered and not yet left. */
struct open_call {
    struct enter_record entry;
    uint32_t site;
    uint32_t role;
    uint64_t post_order;
    struct handle_record message; /* ROLE_COLLECT */
    struct request_number sent;   /* of a send that does not block */
    bool entered_barrier;
    bool uncertain;
    bool listed;
    /* A call that handles exactly one message shows that message's arguments. */
    uint32_t messages;
    struct envelope shown;
    int64_t shown_bytes;
    bool awaits_many; /* `awaited[0]` then has their digest as its handle */
    uint32_t awaited_count;
    struct handle_record awaited[AWAITED_LIMIT];
};

typedef ARRAY(uint32_t) free_numbers; /* a heap */

struct call_decoder {
    const struct process *process;
    struct cursor *cursor;
    struct requests requests;
    struct posted posted;
    /* The channels on which a send was cancelled, or may have been, and yet has its place. */
    struct map doubted_sends;
    uint64_t post_order;
    uint32_t last_request_number;
    ARRAY(free_numbers) free_request_numbers; /* by thread */
    /* Messages stop at the first lost record, since all later ones would be matched wrongly. */
    bool order_is_lost;
    uint64_t unlinked_messages;
    ARRAY(struct open_call *) transfers; /* the open calls that send or receive */
    bool out_of_memory;

    /* The record being decoded. Its events are stored at `next`, which then moves on. */
    struct event *next;
    int64_t time_ns;
    uint32_t thread;
};

ALWAYS_INLINE struct event *decoder_emit(struct call_decoder *decoder, enum event_kind kind)
{
    return event_start(decoder->next++, decoder->time_ns, decoder->thread, kind);
}

/* Each of these takes the cursor's current record, and advances the cursor. */
void call_enter(struct call_decoder *decoder, struct open_call *call, const struct record *record);
void call_detail(struct call_decoder *decoder, struct open_call *call, const struct record *record);
void call_leave(struct call_decoder *decoder, struct open_call *call, const struct record *record);

/* Ends a call that was never left. */
void call_abandon(struct call_decoder *decoder, struct open_call *call);

void call_decoder_free(struct call_decoder *decoder);

#endif
