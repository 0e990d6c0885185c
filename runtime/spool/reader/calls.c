#include "spool/reader/calls.h"

#include "base/heap.h"
#include "spool/reader/roles.h"

static int64_t status_bytes(const struct status_record *status)
{
    if (!(status_flags(status) & STATUS_PRESENT))
        return UNKNOWN;
    return (int64_t)(status->bytes_high_and_flags & 0xffffff) << 32 | status->bytes_low;
}

ALWAYS_INLINE int32_t world_rank_of_peer(const struct call_decoder *decoder,
                                         const struct envelope *envelope)
{
    return envelope->peer == PEER_SELF_AS_ROOT
               ? decoder->process->rank
               : process_world_rank(decoder->process, envelope->comm, envelope->peer);
}

/* Field by field: the envelope has just been written so, and a wider read would stall. */
ALWAYS_INLINE void show(struct open_call *call, const struct envelope *envelope, int64_t bytes)
{
    call->messages++;
    call->shown.comm = envelope->comm;
    call->shown.peer = envelope->peer;
    call->shown.tag = envelope->tag;
    call->shown_bytes = bytes;
}

static bool is_lower(const void *number, const void *other)
{
    return *(const uint32_t *)number < *(const uint32_t *)other;
}

/* Gives a request its number, or 0 if the call is hidden. The lowest free one makes numbers repeat
 * from step to step, and so compress well. */
static struct request_number take_number(struct call_decoder *decoder, const struct open_call *call)
{
    uint32_t thread = decoder->thread;
    free_numbers *unused = thread < decoder->free_request_numbers.count
                               ? &decoder->free_request_numbers.items[thread]
                               : NULL;

    if (call->site == HIDDEN_SITE)
        return (struct request_number){0};
    if (unused && unused->count) {
        uint32_t lowest = unused->items[0];

        HEAP_POP(*unused, is_lower);
        return (struct request_number){lowest, thread};
    }
    decoder->last_request_number = decoder->last_request_number % UINT32_MAX + 1;
    return (struct request_number){decoder->last_request_number, thread};
}

/* A number stays with its thread, since a trace may change the order of different threads' events.
 */
static void give_number_back(struct call_decoder *decoder, struct request_number *number)
{
    if (number->value && number->thread == decoder->thread)
        decoder->out_of_memory |=
            !ARRAY_EXTEND(decoder->free_request_numbers, (size_t)number->thread + 1) ||
            !HEAP_PUSH(decoder->free_request_numbers.items[number->thread], &number->value,
                       is_lower);
    number->value = 0;
}

/* For any request but a send. */
static void emit_start(struct call_decoder *decoder, const struct open_call *call,
                       struct request *request)
{
    const struct envelope *envelope = &request->envelope;

    if (!request->number.value)
        request->number = take_number(decoder, call);
    if (!request->number.value)
        return;
    struct event *start = decoder_emit(decoder, EVENT_START);
    start->request = request->number.value;
    struct meaning meaning = process_meaning(decoder->process, request->site);
    if (is_collective(request->role) && meaning.library &&
        process_comm(decoder->process, envelope->comm))
        start_describe_collective(
            start,
            &(struct event){.comm = envelope->comm,
                            .ordinal = request->rounds * PERSISTENT_ROUND + (uint32_t)envelope->tag,
                            .peer = world_rank_of_peer(decoder, envelope),
                            .bytes = request->bytes},
            meaning);
}

ALWAYS_INLINE struct event *emit_message(struct call_decoder *decoder, struct open_call *call,
                                         enum event_kind kind, const struct envelope *envelope,
                                         int64_t bytes)
{
    int32_t peer = process_world_rank(decoder->process, envelope->comm, envelope->peer);

    /* A full spool takes no more definitions of communicators. */
    decoder->unlinked_messages += peer != UNKNOWN
                                      ? decoder->order_is_lost
                                      : envelope->comm && envelope->peer >= 0 &&
                                            !process_comm(decoder->process, envelope->comm);
    if (peer == UNKNOWN || decoder->order_is_lost)
        return NULL;
    call->uncertain |= UNLIKELY(decoder->doubted_sends.count) && kind == EVENT_SEND &&
                       map_find(&decoder->doubted_sends, envelope_key(envelope));
    struct event *event = decoder_emit(decoder, kind);
    event->comm = envelope->comm;
    event->peer = peer;
    event->tag = envelope->tag;
    event->bytes = bytes;
    event->flags = (call->site == HIDDEN_SITE ? EVENT_HIDDEN : 0) |
                   (envelope->partitioned ? EVENT_PARTITIONED : 0);
    return event;
}

/* Only keeps the order of messages, for a receive whose completion is not seen. */
static void emit_unseen_receive(struct call_decoder *decoder, const struct envelope *envelope,
                                uint64_t overtaken)
{
    struct event *event = emit_message(decoder, &(struct open_call){.site = HIDDEN_SITE},
                                       EVENT_RECEIVE, envelope, UNKNOWN);

    if (!event)
        return;
    event->flags |= EVENT_UNSEEN;
    event->overtaken = overtaken;
}

/* Returns how many earlier receives on the channel are still open. */
ALWAYS_INLINE uint64_t overtake(struct call_decoder *decoder, struct open_call *call,
                                const struct envelope *envelope, uint64_t post_order)
{
    struct posted *posted = &decoder->posted;

    if (decoder->order_is_lost || posted_is_empty(posted))
        return 0;
    call->uncertain |=
        !posted_resolve(posted, &decoder->requests, envelope, post_order, decoder->cursor);
    uint64_t overtaken = posted_count_before(posted, envelope, post_order);
    if (!overtaken || !posted_take_orphan(posted, &decoder->requests, envelope))
        return overtaken;
    emit_unseen_receive(decoder, envelope, 0);
    return overtaken - 1;
}

/* NULL if the message cannot be linked to its send. */
ALWAYS_INLINE struct event *emit_receive(struct call_decoder *decoder, struct open_call *call,
                                         const struct envelope *envelope, int64_t bytes,
                                         uint64_t post_order)
{
    uint64_t overtaken = overtake(decoder, call, envelope, post_order);
    struct event *event = emit_message(decoder, call, EVENT_RECEIVE, envelope, bytes);

    if (event)
        event->overtaken = overtaken;
    return event;
}

ALWAYS_INLINE bool emit_barrier(struct call_decoder *decoder, enum event_kind kind,
                                const struct envelope *envelope)
{
    if (!process_comm(decoder->process, envelope->comm))
        return false;
    struct event *event = decoder_emit(decoder, kind);
    event->comm = envelope->comm;
    event->ordinal = (uint32_t)envelope->tag;
    return true;
}

/* MPI gives no order to two threads that use one channel at once. */
static void list_transfer(struct call_decoder *decoder, struct open_call *call)
{
    for (size_t i = 0; i < decoder->transfers.count; i++) {
        struct open_call *other = decoder->transfers.items[i];
        struct envelope ours = envelope_of(call), theirs = envelope_of(other);
        bool both_send =
            sends(call->role) && sends(other->role) && envelopes_overlap(&ours, &theirs);

        ours = receiving_envelope_of(call);
        theirs = receiving_envelope_of(other);
        if (both_send ||
            (receives(call->role) && receives(other->role) && envelopes_overlap(&ours, &theirs)))
            call->uncertain = other->uncertain = true;
    }
    call->listed = ARRAY_RESERVE(decoder->transfers, decoder->transfers.count + 1);
    decoder->out_of_memory |= !call->listed;
    if (call->listed)
        decoder->transfers.items[decoder->transfers.count++] = call;
}

static void unlist_transfer(struct call_decoder *decoder, const struct open_call *call)
{
    for (size_t i = 0; call->listed && i < decoder->transfers.count; i++)
        if (decoder->transfers.items[i] == call)
            decoder->transfers.items[i] = decoder->transfers.items[--decoder->transfers.count];
}

void call_enter(struct call_decoder *decoder, struct open_call *call, const struct record *record)
{
    /* Field by field: clearing all of it would cost more than the rest of this function. */
    call->post_order = ++decoder->post_order;
    call->message = (struct handle_record){0};
    call->sent.value = 0;
    call->awaits_many = call->entered_barrier = call->uncertain = call->listed = false;
    call->messages = call->awaited_count = 0;
    record_payload(record, &call->entry, sizeof call->entry);
    call->site = call->entry.site_and_role % SITE_LIMIT;
    call->role = call->entry.site_and_role >> ROLE_SHIFT;
    if (record->words <= 2)
        call->entry.peer = PEER_NONE;
    if (record->words <= 3)
        call->entry.tag = TAG_ANY;

    /* A call that never returned counts as started: its message may well have arrived. */
    const struct record *following = cursor_advance(decoder->cursor);
    bool fails = following && following->kind == RECORD_FAIL;
    struct envelope envelope = envelope_of(call);

    if (call->site != HIDDEN_SITE) {
        struct event *begin = decoder_emit(decoder, EVENT_BEGIN);
        begin->site = call->site;
        begin->flags = call->role == ROLE_LIFETIME ? 0 : EVENT_IS_MPI_TIME;
    }
    struct event *send = sends(call->role) && !fails
                             ? emit_message(decoder, call, EVENT_SEND, &envelope, UNKNOWN)
                             : NULL;
    if (send && process_meaning(decoder->process, call->site).traits & CALL_IS_NONBLOCKING) {
        call->sent = take_number(decoder, call);
        send->request = call->sent.value;
    }
    if (call->role == ROLE_BARRIER && !fails)
        call->entered_barrier = emit_barrier(decoder, EVENT_BARRIER_ENTER, &envelope);
    if (decoder->process->threads.count > 1 && (sends(call->role) || receives(call->role)))
        list_transfer(decoder, call);
}

static void start(struct call_decoder *decoder, struct open_call *call, struct request *request,
                  struct ending ending)
{
    struct envelope envelope = request->envelope;

    request->active = true;
    request->is_cancelled = false;
    give_number_back(decoder, &request->number);
    if (plans_send(request->role)) {
        struct event *send = emit_message(decoder, call, EVENT_SEND, &envelope, request->bytes);
        if (send) {
            request->number = take_number(decoder, call);
            send->request = request->number.value;
            send->flags |= EVENT_STANDS_ALONE;
        }
    } else if (plans_receive(request->role)) {
        emit_start(decoder, call, request);
        posted_add(&decoder->posted, &decoder->requests, request, ++decoder->post_order, ending);
    } else {
        request->rounds++;
        emit_start(decoder, call, request);
        envelope.peer = envelope.tag = UNKNOWN;
    }
    show(call, &envelope, request->bytes);
}

static bool is_sending(const struct request *request)
{
    return request->active && (sends(request->role) || plans_send(request->role));
}

/* The send was given its place in its channel when it began. */
static void doubt_send(struct call_decoder *decoder, struct open_call *call,
                       const struct request *request)
{
    call->uncertain = true;
    decoder->out_of_memory |=
        !map_insert(&decoder->doubted_sends, envelope_key(&request->envelope));
}

/* `receive` is the event of the request's message, or NULL. */
static void emit_completion(struct call_decoder *decoder, const struct open_call *call,
                            struct request *request, struct event *receive)
{
    if (request->number.value && call->site != HIDDEN_SITE)
        (receive ?: decoder_emit(decoder, EVENT_COMPLETE))->request = request->number.value;
    give_number_back(decoder, &request->number);
}

static void complete(struct call_decoder *decoder, struct open_call *call, struct request *request,
                     const struct status_record *status)
{
    struct envelope envelope = request->envelope;
    bool keeps_handle = request->persistent || status_flags(status) & STATUS_KEEPS_HANDLE;
    struct event *receive = NULL;

    status = usable_status(request, status);
    bool is_cancelled = status_flags(status) & STATUS_CANCELLED;
    if (UNLIKELY(is_cancelled) && request->is_cancelled && is_sending(request))
        doubt_send(decoder, call, request);
    if (request->post_order) {
        if (envelope_resolve(&envelope, status)) {
            show(call, &envelope, status_bytes(status));
            receive =
                emit_receive(decoder, call, &envelope, status_bytes(status), request->post_order);
        } else if (request->has_no_status) {
            emit_completion(decoder, call, request, NULL);
            posted_make_orphan(&decoder->posted, &decoder->requests, request);
            return;
        }
        posted_remove(&decoder->posted, &decoder->requests, request);
    } else if (request->is_ambiguous && !is_collective(request->role)) {
        show(call, &(struct envelope){.peer = UNKNOWN, .tag = UNKNOWN}, UNKNOWN);
    } else if (is_sending(request)) {
        show(call, &envelope, request->bytes);
    } else if (request->active && is_collective(request->role)) {
        if (request->role == ROLE_BARRIER)
            emit_barrier(decoder, EVENT_BARRIER_EXIT, &envelope);
        envelope.peer = envelope.tag = UNKNOWN;
        show(call, &envelope, request->bytes);
    }
    emit_completion(decoder, call, request, receive);
    request->active = false;
    if (!keeps_handle)
        requests_remove(&decoder->requests, request);
}

/* A receive that is freed unseen still takes its message. */
static void release(struct call_decoder *decoder, struct open_call *call, struct request *request)
{
    give_number_back(decoder, &request->number);
    if (request->is_cancelled && is_sending(request))
        doubt_send(decoder, call, request);
    if (request->post_order && request->outcome == OUTCOME_OPEN) {
        posted_make_orphan(&decoder->posted, &decoder->requests, request);
        return;
    }
    if (request->post_order && request->outcome == OUTCOME_CERTAIN)
        emit_unseen_receive(
            decoder, &request->taken,
            overtake(decoder, &(struct open_call){0}, &request->taken, request->post_order));
    posted_remove(&decoder->posted, &decoder->requests, request);
    requests_remove(&decoder->requests, request);
}

void call_detail(struct call_decoder *decoder, struct open_call *call, const struct record *record)
{
    struct complete_record detail;
    uint32_t kind = record->kind;
    struct ending ending = scout_take_ending(&decoder->posted.scout, decoder->cursor);

    record_payload(record, &detail, sizeof detail);
    cursor_advance(decoder->cursor);
    if (kind == RECORD_AWAIT_MANY) {
        call->awaits_many = true;
        call->awaited[0] = detail.request;
        return;
    }
    if (kind == RECORD_AWAIT) {
        if (call->awaited_count < AWAITED_LIMIT)
            call->awaited[call->awaited_count++] = detail.request;
        return;
    }
    if (kind == RECORD_START && call->role == ROLE_COLLECT) {
        call->message = detail.request;
        return;
    }
    struct request *request = requests_find(&decoder->requests, &detail.request);
    if (!request)
        return;
    if (kind == RECORD_START && request->persistent)
        start(decoder, call, request, ending);
    else if (kind == RECORD_COMPLETE)
        complete(decoder, call, request, &detail.status);
    else if (kind == RECORD_CANCEL)
        posted_cancel(&decoder->posted, &decoder->requests, request);
    else if (kind == RECORD_RELEASE)
        release(decoder, call, request);
}

static void add_request(struct call_decoder *decoder, struct open_call *call,
                        const struct leave_record *leave, int64_t bytes, struct ending ending)
{
    struct envelope envelope = receiving_envelope_of(call);

    if (call->role == ROLE_MATCH) {
        if (!envelope_resolve(&envelope, &leave->status))
            return;
        show(call, &envelope, status_bytes(&leave->status));
    }
    struct request *request = requests_add(&decoder->requests, &leave->created);
    if (!request)
        return;
    request->envelope = envelope;
    request->bytes = bytes;
    request->role = (uint8_t)call->role;
    request->persistent =
        plans_send(call->role) || plans_receive(call->role) || call->role == ROLE_COLLECTIVE_PLAN;
    request->active = !request->persistent;
    request->has_no_status = status_flags(&leave->status) & STATUS_NEVER_FILLED;
    request->site = call->site;
    request->number = call->sent;
    call->sent.value = 0;
    if (request->active && call->role != ROLE_MATCH && call->role != ROLE_SEND)
        emit_start(decoder, call, request);
    if (!request->persistent)
        requests_check_ambiguity(&decoder->requests, request);
    if (receives(call->role))
        posted_add(&decoder->posted, &decoder->requests, request, call->post_order, ending);
}

static void collect(struct call_decoder *decoder, struct open_call *call,
                    const struct leave_record *leave, bool has_handle)
{
    struct request *message = requests_find(&decoder->requests, &call->message);

    if (!message || message->role != ROLE_MATCH)
        return;
    if (!has_handle) {
        complete(decoder, call, message, &leave->status);
        return;
    }
    message->role = ROLE_RECEIVE;
    emit_start(decoder, call, message);
    show(call, &message->envelope, (int64_t)wide_value(leave->bytes));
    requests_rename(&decoder->requests, message, &leave->created);
}

/* What a blocking call did by the time it returned. */
ALWAYS_INLINE void conclude(struct call_decoder *decoder, struct open_call *call,
                            const struct status_record *status)
{
    struct envelope envelope = receiving_envelope_of(call);

    if (call->entered_barrier)
        emit_barrier(decoder, EVENT_BARRIER_EXIT, &envelope);
    if ((!receives(call->role) && call->role != ROLE_PROBE) || !envelope_resolve(&envelope, status))
        return;
    if (call->role != ROLE_EXCHANGE)
        show(call, &envelope, status_bytes(status));
    if (call->role != ROLE_PROBE)
        emit_receive(decoder, call, &envelope, status_bytes(status), call->post_order);
}

ALWAYS_INLINE void emit_end(struct call_decoder *decoder, struct open_call *call, int64_t bytes,
                            unsigned flags, int32_t error)
{
    unlist_transfer(decoder, call);
    if (call->site == HIDDEN_SITE)
        return;
    struct envelope envelope = call->messages == 1 ? call->shown : envelope_of(call);
    struct event *end = decoder_emit(decoder, EVENT_END);
    end->comm = envelope.comm;
    end->bytes = call->messages == 1 ? call->shown_bytes : bytes;
    end->peer = world_rank_of_peer(decoder, &envelope);
    end->tag = is_collective(call->role) ? UNKNOWN : envelope.tag;
    end->error = is_collective(call->role) && !(flags & EVENT_FAILED) ? call->entry.tag : error;
    flags |= call->role == ROLE_LIFETIME ? 0 : EVENT_IS_MPI_TIME;
    flags |= call->role == ROLE_UNTIMED ? EVENT_ESTIMATED : 0;
    flags |= is_collective(call->role) ? EVENT_IS_COLLECTIVE : 0;
    end->flags = (uint16_t)(flags | (call->uncertain ? EVENT_UNCERTAIN : 0));
}

void call_leave(struct call_decoder *decoder, struct open_call *call, const struct record *record)
{
    struct leave_record leave = {0};
    uint32_t words = record->words;

    if (record->kind == RECORD_FAIL) {
        emit_end(decoder, call, UNKNOWN, EVENT_FAILED, words ? (int32_t)record->payload[0] : 0);
        cursor_advance(decoder->cursor);
        return;
    }
    if (words == LEAVE_WITH_STATUS_ONLY)
        record_payload(record, &leave.status, sizeof leave.status);
    else
        record_payload(record, &leave, sizeof leave);
    struct ending ending = words >= LEAVE_WITH_HANDLE
                               ? scout_take_ending(&decoder->posted.scout, decoder->cursor)
                               : (struct ending){0};
    cursor_advance(decoder->cursor);

    bool has_bytes = words >= LEAVE_WITH_BYTES && words != LEAVE_WITH_STATUS_ONLY;
    bool has_handle = wide_value(leave.created.handle) != 0;
    int64_t bytes = has_bytes ? (int64_t)wide_value(leave.bytes) : UNKNOWN;

    if (call->role == ROLE_COLLECT)
        collect(decoder, call, &leave, has_handle);
    else if (has_handle)
        add_request(decoder, call, &leave, bytes, ending);
    else
        conclude(decoder, call, &leave.status);
    emit_end(decoder, call, bytes, 0, 0);
}

void call_abandon(struct call_decoder *decoder, struct open_call *call)
{
    emit_end(decoder, call, UNKNOWN, EVENT_UNFINISHED, 0);
}

void call_decoder_free(struct call_decoder *decoder)
{
    requests_free(&decoder->requests);
    posted_free(&decoder->posted);
    map_free(&decoder->doubted_sends);
    ARRAY_FREE(decoder->transfers);
    for (size_t i = 0; i < decoder->free_request_numbers.count; i++)
        ARRAY_FREE(decoder->free_request_numbers.items[i]);
    ARRAY_FREE(decoder->free_request_numbers);
}
