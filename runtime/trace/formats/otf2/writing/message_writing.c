#include "trace/formats/otf2/writing/message_writing.h"

#include "trace/formats/otf2/conventions/collective_operations.h"

#include <inttypes.h>
#include <stdio.h>

struct written_call {
    struct written_rank *rank;
    struct written_thread *thread;
    struct written_slice *slice;
    struct meaning meaning;
    const struct event *end; /* or NULL */
    struct event off_cpu[OFF_CPU_PART_COUNT];
};

struct collective_record {
    OTF2_CommRef comm;
    uint32_t root;
    uint64_t sent, received;
};

static struct written_request *open_request(struct written_rank *rank, uint32_t number)
{
    uint64_t *slot = map_insert(&rank->request_slots, number);

    need_memory(slot);
    if (!*slot) {
        *slot = rank->free_slots.count ? rank->free_slots.items[--rank->free_slots.count]
                                       : rank->requests.count + 1;
        need_memory(ARRAY_EXTEND(rank->requests, *slot));
    }
    return &rank->requests.items[*slot - 1];
}

/* It is zeroed if its start is not in the trace. */
static struct written_request close_request(struct written_rank *rank, uint32_t number)
{
    const uint64_t *slot = map_find(&rank->request_slots, number);
    struct written_request request = {0};

    if (!slot)
        return request;
    request = rank->requests.items[*slot - 1];
    rank->requests.items[*slot - 1] = (struct written_request){0};
    need_memory(ARRAY_PUSH(rank->free_slots, (uint32_t)*slot));
    map_remove(&rank->request_slots, number);
    return request;
}

static void add_to_list(struct written_call *call, enum extra extra, int64_t number)
{
    __typeof__(&call->rank->lists[0]) list = &call->rank->lists[extra - EXTRA_PARTNERS];

    need_memory(ARRAY_RESERVE(*list, list->count + sizeof " -9223372036854775808"));
    list->count +=
        (size_t)sprintf(list->items + list->count, "%s%" PRId64, list->count ? " " : "", number);
}

static void imply(struct written_call *call, struct event event)
{
    event.bytes = event.kind == EVENT_COMPLETE ? UNKNOWN : MAX(event.bytes, 0);

    implied_envelope_add(&call->slice->implied, &event);
}

static void imply_completion(struct written_call *call)
{
    imply(call, event_at(0, 0, EVENT_COMPLETE));
}

/* False if the message has no partner that a record could name. */
static bool address(struct written_rank *rank, const struct event *message, OTF2_CommRef *number,
                    uint32_t *peer)
{
    const struct comm *comm = process_comm(rank->process, message->comm);
    int32_t place = comm ? rank_in_comm(rank->process, comm, message->peer) : UNKNOWN;

    if (place == UNKNOWN)
        return false;
    *number = comms_add(&rank->archive->comms, rank->process, comm);
    *peer = (uint32_t)place;
    return true;
}

static void add_envelope_extras(struct written_rank *rank, const struct event *event)
{
    const struct comm *comm = process_comm(rank->process, event->comm);

    add_extra_number(rank, EXTRA_BYTES, event->bytes);
    if (comm)
        add_extra(rank, EXTRA_COMM,
                  (struct typed_value){
                      OTF2_TYPE_COMM,
                      {.commRef = comms_add(&rank->archive->comms, rank->process, comm)}});
    if (event->peer != UNKNOWN)
        add_extra_number(rank, EXTRA_PEER, event->peer);
    if (event->tag != UNKNOWN)
        add_extra_number(rank, EXTRA_TAG, event->tag);
}

static void write_send(struct written_call *call, struct event send)
{
    struct written_rank *rank = call->rank;
    OTF2_EvtWriter *writer = call->thread->writer;
    OTF2_CommRef comm;
    uint32_t peer, tag = (uint32_t)send.tag;

    if (!address(rank, &send, &comm, &peer))
        return;
    if (send.bytes == UNKNOWN && call->end && !(send.flags & EVENT_STANDS_ALONE))
        send.bytes = call->end->bytes;
    uint64_t time = thread_advance(call->thread, send.time_ns), size = (uint64_t)MAX(send.bytes, 0);

    imply(call, send);
    add_extra_number(rank, EXTRA_MESSAGE, (int64_t)send.flow);
    if (!send.request) {
        need_success(OTF2_EvtWriter_MpiSend(writer, rank->attributes, time, peer, comm, tag, size));
        return;
    }
    *open_request(rank, send.request) =
        (struct written_request){.send_id = ++rank->last_request_id};
    need_success(OTF2_EvtWriter_MpiIsend(writer, rank->attributes, time, peer, comm, tag, size,
                                         rank->last_request_id));
}

static void complete_send(struct written_call *call, const struct written_request *request)
{
    if (!request->send_id)
        return;
    imply_completion(call);
    need_success(OTF2_EvtWriter_MpiIsendComplete(call->thread->writer, NULL, call->thread->time_ns,
                                                 request->send_id));
}

static void write_receive(struct written_call *call, const struct event *receive)
{
    struct written_rank *rank = call->rank;
    struct written_request request = close_request(rank, receive->request);
    OTF2_EvtWriter *writer = call->thread->writer;
    OTF2_CommRef comm;
    uint32_t peer, tag = (uint32_t)receive->tag;
    uint64_t size = (uint64_t)MAX(receive->bytes, 0);

    complete_send(call, &request);
    if (!address(rank, receive, &comm, &peer))
        return;
    uint64_t time = thread_advance(call->thread, receive->time_ns);

    imply(call, *receive);
    /* Other tools match by order, and would give it the next message. They pass over a test. */
    if (!(receive->flags & EVENT_HAS_ARROW) && !rank->process->outcome.unordered) {
        add_envelope_extras(rank, receive);
        need_success(
            OTF2_EvtWriter_MpiRequestTest(writer, rank->attributes, time, request.receive_id));
        return;
    }
    if (receive->flags & EVENT_HAS_ARROW)
        add_extra_number(rank, EXTRA_MESSAGE, (int64_t)receive->flow);
    need_success(request.receive_id ? OTF2_EvtWriter_MpiIrecv(writer, rank->attributes, time, peer,
                                                              comm, tag, size, request.receive_id)
                                    : OTF2_EvtWriter_MpiRecv(writer, rank->attributes, time, peer,
                                                             comm, tag, size));
}

/* The model has one size, which is what the member gives, or else what it gets. */
static struct collective_record describe(struct written_rank *rank, const struct event *collective,
                                         OTF2_CollectiveOp operation)
{
    const struct process *process = rank->process;
    const struct comm *comm = process_comm(process, collective->comm);
    enum site_kind kind = meaning_of_operation(operation).kind;
    uint64_t bytes = (uint64_t)MAX(collective->bytes, 0),
             members = (uint64_t)size_of_comm(process, comm);
    int32_t root = rank_in_comm(process, comm, collective->peer);
    bool is_root = collective->peer == process->rank;
    struct collective_record record = {comms_add(&rank->archive->comms, process, comm),
                                       OTF2_COLLECTIVE_ROOT_NONE, bytes, bytes};

    if (kind == KIND_ONE_TO_ALL || kind == KIND_ALL_TO_ONE)
        record.root = root != UNKNOWN ? (uint32_t)root
                      : is_root       ? OTF2_COLLECTIVE_ROOT_SELF
                                      : OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    if (operation == OTF2_COLLECTIVE_OP_GATHER || operation == OTF2_COLLECTIVE_OP_ALLGATHER)
        record.received *= members;
    if (kind == KIND_ONE_TO_ALL && !is_root)
        record.sent = 0;
    else if (kind == KIND_ONE_TO_ALL ? operation == OTF2_COLLECTIVE_OP_BCAST
                                     : kind == KIND_ALL_TO_ONE && !is_root)
        record.received = 0;
    return record;
}

static OTF2_CollectiveOp operation_of_slice(const struct written_call *call)
{
    struct written_site *site = &call->rank->sites[call->slice->site];

    if (!site->has_operation)
        site->operation = operation_of_call(
            site_name(&call->rank->process->sites.items[call->slice->site]), call->meaning);
    site->has_operation = true;
    return site->operation;
}

static bool is_known_collective(const struct written_call *call, const struct event *event,
                                struct meaning meaning)
{
    return event && event_is_numbered_collective(event) && kind_has_operation(meaning.kind) &&
           process_comm(call->rank->process, event->comm);
}

static void write_start(struct written_call *call, const struct event *start)
{
    struct written_rank *rank = call->rank;
    struct written_thread *thread = call->thread;
    struct written_request *request = open_request(rank, start->request);
    enum site_kind kind = call->meaning.kind;
    bool is_persistent = kind == KIND_START;
    const struct event *collective = is_persistent ? start : call->end;
    struct meaning meaning = is_persistent ? start_meaning(start) : call->meaning;

    *request = (struct written_request){.send_id = kind == KIND_EXCHANGE ? request->send_id : 0};
    if (is_known_collective(call, collective, meaning)) {
        request->collective = *collective;
        request->operation =
            is_persistent ? operation_of_call("", meaning) : operation_of_slice(call);
        need_success(OTF2_EvtWriter_NonBlockingCollectiveRequest(
            thread->writer, NULL, thread->time_ns,
            request->collective_id = ++rank->last_request_id));
    } else if (!is_persistent && kind != KIND_RECEIVE && kind != KIND_EXCHANGE) {
        request->is_listed = true;
        add_to_list(call, EXTRA_STARTS, start->request);
    } else if (!(start->flags & EVENT_IS_COLLECTIVE)) {
        need_success(OTF2_EvtWriter_MpiIrecvRequest(thread->writer, NULL, thread->time_ns,
                                                    request->receive_id = ++rank->last_request_id));
    }
}

static void write_completion(struct written_call *call, uint32_t number)
{
    struct written_rank *rank = call->rank;
    struct written_thread *thread = call->thread;
    struct written_request request = close_request(rank, number);

    complete_send(call, &request);
    if (request.is_listed)
        add_to_list(call, EXTRA_COMPLETES, number);
    if (request.receive_id || request.collective_id)
        imply_completion(call);
    if (request.receive_id)
        need_success(OTF2_EvtWriter_MpiRequestCancelled(thread->writer, NULL, thread->time_ns,
                                                        request.receive_id));
    if (!request.collective_id)
        return;
    struct collective_record record = describe(rank, &request.collective, request.operation);

    add_extra_number(rank, EXTRA_ORDINAL, (int64_t)request.collective.ordinal);
    need_success(OTF2_EvtWriter_NonBlockingCollectiveComplete(
        thread->writer, rank->attributes, thread->time_ns, request.operation, record.comm,
        record.root, record.sent, record.received, request.collective_id));
}

static void write_blocking_collective(struct written_call *call)
{
    struct written_thread *thread = call->thread;
    OTF2_CollectiveOp operation = operation_of_slice(call);
    struct collective_record record = describe(call->rank, call->end, operation);
    struct event shown = *call->end;

    need_success(OTF2_EvtWriter_MpiCollectiveBegin(thread->writer, NULL, thread->time_ns));
    need_success(OTF2_EvtWriter_MpiCollectiveEnd(
        thread->writer, NULL, thread_advance(thread, call->end->time_ns), operation, record.comm,
        record.root, record.sent, record.received));
    shown.bytes = shown.bytes > 0 ? shown.bytes : UNKNOWN;
    shown.peer = record.root == OTF2_COLLECTIVE_ROOT_NONE ? UNKNOWN : shown.peer;
    shown.tag = UNKNOWN;
    implied_envelope_add(&call->slice->implied, &shown);
}

static void add_envelope(struct written_call *call)
{
    struct written_rank *rank = call->rank;
    const struct event *end = call->end;
    struct event implied = *end;

    if (event_is_numbered_collective(end))
        add_extra_number(rank, EXTRA_ORDINAL, (int64_t)end->ordinal);
    if (!event_has_envelope(end))
        return;
    implied_envelope_apply(&call->slice->implied, call->meaning.kind, &implied);
    if (implied.bytes == end->bytes && implied.peer == end->peer && implied.tag == end->tag &&
        implied.comm == end->comm)
        return;
    add_envelope_extras(rank, end);
}

static void finish_call(struct written_call *call)
{
    struct written_rank *rank = call->rank;

    if (!(call->meaning.traits & (CALL_IS_NONBLOCKING | CALL_IS_PERSISTENT)) &&
        is_known_collective(call, call->end, call->meaning))
        write_blocking_collective(call);
    add_envelope(call);
    for (size_t i = 0; i < COUNT_OF(rank->lists); i++)
        if (rank->lists[i].count)
            add_extra(rank, (enum extra)(EXTRA_PARTNERS + i),
                      define_text_value(&rank->archive->definitions, rank->lists[i].items));
    for (unsigned part = 0; part < OFF_CPU_PART_COUNT; part++) {
        if (call->off_cpu[part].preempted_ns)
            add_extra_number(rank, EXTRA_PREEMPTED_NS + part, call->off_cpu[part].preempted_ns);
        if (call->off_cpu[part].blocked_ns)
            add_extra_number(rank, EXTRA_BLOCKED_NS + part, call->off_cpu[part].blocked_ns);
    }
}

void write_held_events(struct written_rank *rank, struct written_thread *thread,
                       const struct event *end)
{
    struct written_slice outside = {.site = UINT32_MAX};
    struct written_slice *slice =
        thread->open.count ? &thread->open.items[thread->open.count - 1] : &outside;
    struct written_call call = {rank, thread, slice, process_meaning(rank->process, slice->site),
                                .end = end};

    for (size_t i = 0; i < COUNT_OF(rank->lists); i++)
        rank->lists[i].count = 0;
    for (size_t i = 0; i < thread->held.count; i++) {
        const struct event *event = &thread->held.items[i];

        if (event->kind == EVENT_SEND)
            write_send(&call, *event);
        else if (event->kind == EVENT_RECEIVE)
            write_receive(&call, event);
        else if (event->kind == EVENT_START)
            write_start(&call, event);
        else if (event->kind == EVENT_COMPLETE)
            write_completion(&call, event->request);
        else if (event->kind == EVENT_PARTNER)
            add_to_list(&call, EXTRA_PARTNERS, event->peer);
        else if (event->kind == EVENT_OFF_CPU && event->request < OFF_CPU_PART_COUNT)
            call.off_cpu[event->request] = *event;
    }
    thread->held.count = 0;
    if (end)
        finish_call(&call);
}
