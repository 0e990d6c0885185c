#include "trace/formats/otf2/reading/call_translation.h"

#include "base/hash.h"
#include "trace/formats/otf2/conventions/collective_operations.h"
#include "trace/formats/otf2/reading/sender_guessing.h"

#include <string.h>

/* Sets the requests that our Leave lists apart from those of records, which we count from 1. */
#define LISTED_REQUEST (UINT64_C(1) << 63)

enum {
    /* A receive that takes longer after a probe that does not block shows that this has failed. */
    PROMPT_RECEIVE_NS = 200000
};

static uint64_t key_of_request(uint32_t thread, uint64_t id)
{
    return hash_add(hash_add(0, id), thread);
}

/* An id that is still open belongs to a request whose end was not recorded. */
static struct translated_request *open_request(struct translation *translation, uint64_t id)
{
    uint64_t *slot =
        map_insert(&translation->request_slots, key_of_request(translation->thread_index, id));
    struct open_region *call = innermost_region(translation);

    need_memory(slot);
    if (!*slot) {
        *slot = translation->free_slots.count
                    ? translation->free_slots.items[--translation->free_slots.count]
                    : translation->requests.count + 1;
        need_memory(ARRAY_EXTEND(translation->requests, *slot));
    }
    struct translated_request *request = &translation->requests.items[*slot - 1];

    translation->findings.unnamed_messages += is_open_receive(request);
    /* Numbers that repeat compress well, but the events of different threads may change places. */
    translation->last_request_number = translation->last_request_number % UINT32_MAX + 1;
    *request = (struct translated_request){.is_open = true,
                                           .number = translation->process->threads.count > 1
                                                         ? translation->last_request_number
                                                         : (uint32_t)*slot};
    if (call) {
        call->starts++;
        call->started_slot = (uint32_t)*slot;
        request->starter = call->meaning;
    }
    return request;
}

/* NULL if its start was not recorded. It is valid until the next is opened. Ids may be those of a
 * thread or of the process. */
static struct translated_request *close_request(struct translation *translation, uint64_t id)
{
    size_t thread_count = translation->process->threads.count;

    for (size_t i = 0; i < thread_count; i++) {
        uint64_t key =
            key_of_request((uint32_t)((translation->thread_index + i) % thread_count), id);
        const uint64_t *slot = map_find(&translation->request_slots, key);

        if (!slot)
            continue;
        struct translated_request *request = &translation->requests.items[*slot - 1];

        need_memory(ARRAY_PUSH(translation->free_slots, (uint32_t)*slot));
        map_remove(&translation->request_slots, key);
        request->is_open = false;
        return request;
    }
    return NULL;
}

static const char *name_of_region(const struct translation *translation,
                                  const struct open_region *region)
{
    return translation->process->sites.items[region->begin.event.site].name;
}

static void imply(struct translation *translation, const struct event *event)
{
    struct open_region *call = innermost_region(translation);

    if (call)
        implied_envelope_add(&call->implied, event);
}

static void copy_address(struct event *to, const struct event *from)
{
    to->comm = from->comm;
    to->peer = from->peer;
    to->tag = from->tag;
}

static struct event event_of_message(struct translation *translation, enum event_kind kind,
                                     const struct message_record *record)
{
    struct used_comm comm = use_comm(translation, record->comm);
    struct event event = event_now(translation, kind);

    event.comm = comm.index;
    event.peer = world_rank_in(translation, comm, record->peer);
    event.tag = record->tag <= INT32_MAX ? (int32_t)record->tag : UNKNOWN;
    event.bytes = record->bytes <= INT64_MAX ? (int64_t)record->bytes : UNKNOWN;
    if (translation->definitions->is_ours) {
        struct record_extras extras;

        read_attributes(translation->definitions, record->attributes, &extras, NULL);
        event.flags = EVENT_NUMBERED;
        event.number = (uint64_t)extra_number(&extras, EXTRA_MESSAGE, UNKNOWN);
    }
    return event;
}

void translate_send(struct translation *translation, const struct message_record *record)
{
    struct event send = event_of_message(translation, EVENT_SEND, record);
    const struct open_region *call = innermost_region(translation);

    if (!call || call->implied.count ||
        (call->meaning.kind != KIND_SEND && call->meaning.kind != KIND_EXCHANGE))
        send.flags |= EVENT_STANDS_ALONE;
    imply(translation, &send);
    translation->findings.unnamed_messages += !send.comm;
    if (send.peer == UNKNOWN)
        return;
    if (record->request) {
        struct translated_request *request = open_request(translation, *record->request);

        implied_envelope_add(&request->sent, &send);
        send.request = request->number;
    }
    clock_samples_take_message(&translation->findings.clock_samples, translation->process, &send,
                               send.time_ns, send.time_ns);
    add_event(translation, send, NULL);
}

void translate_access(struct translation *translation, const struct message_record *record)
{
    struct event access = event_of_message(translation, EVENT_END, record);

    imply(translation, &access);
}

void translate_start(struct translation *translation, uint64_t id)
{
    struct translated_request *request = open_request(translation, id);
    struct event start = event_now(translation, EVENT_START);

    start.request = request->number;
    request->start = add_event(translation, start, NULL);
    translation->has_posted_receive |= is_open_receive(request);
    request->probe = translation->thread->probe;
    translation->thread->probe.is_there = false;
}

static void add_completion(struct translation *translation,
                           const struct translated_request *request)
{
    struct event completion = event_now(translation, EVENT_COMPLETE);

    completion.request = request->number;
    add_event(translation, completion, NULL);
}

void translate_completion(struct translation *translation, uint64_t id)
{
    const struct translated_request *request = close_request(translation, id);
    struct event shown = event_now(translation, EVENT_COMPLETE);

    if (!request)
        return;
    add_completion(translation, request);
    if (!translation->definitions->is_ours)
        implied_envelope_apply(&request->sent, KIND_SEND, &shown);
    if (id < LISTED_REQUEST || !translation->definitions->is_ours)
        imply(translation, &shown);
}

static void give_probe_its_message(struct translation *translation, struct last_probe *probe,
                                   const struct event *receive)
{
    if (!probe->is_there)
        return;
    probe->is_there = false;
    copy_address(&probe->end.event, receive);
    probe->end.event.bytes = receive->bytes;
    event_file_amend(translation->file, &probe->begin);
    event_file_amend(translation->file, &probe->end);
}

/* Until they are read back, a receive and its start have their place in the order of posting as
 * `overtaken`, and the start has the envelope too. */
static void describe_posting(struct translation *translation, struct translated_request *request,
                             const struct event *receive)
{
    copy_address(&request->start.event, receive);
    request->start.event.overtaken = request->start.position;
    event_file_amend(translation->file, &request->start);
    give_probe_its_message(translation, &request->probe, receive);
    if (!request->has_call)
        return;
    copy_address(&request->call_end.event, receive);
    event_file_amend(translation->file, &request->call_end);
}

static void sample_clock(struct translation *translation, const struct event *receive,
                         const struct last_probe *probe)
{
    const struct open_region *call = innermost_region(translation);
    bool was_probed =
        probe->is_there &&
        (process_meaning(translation->process, probe->begin.event.site).kind == KIND_PROBE ||
         receive->time_ns - probe->end.event.time_ns < PROMPT_RECEIVE_NS);

    clock_samples_take_message(&translation->findings.clock_samples, translation->process, receive,
                               call && call->meaning.library ? call->begin.event.time_ns
                                                             : receive->time_ns,
                               was_probed ? probe->end.event.time_ns : receive->time_ns);
}

void translate_receive(struct translation *translation, const struct message_record *record)
{
    struct event receive = event_of_message(translation, EVENT_RECEIVE, record);
    struct translated_request *request =
        record->request ? close_request(translation, *record->request) : NULL;
    const struct open_region *call = innermost_region(translation);

    request = request && !request->sent.count ? request : NULL;
    if (receive.peer == UNKNOWN || (receive.tag == UNKNOWN && !translation->definitions->is_ours)) {
        translation->findings.unnamed_messages++;
        return;
    }
    imply(translation, &receive);
    translation->findings.receives++;
    receive.request = request ? request->number : 0;
    if (receive.flags & EVENT_NUMBERED) {
        add_event(translation, receive, NULL);
        return;
    }
    sample_clock(translation, &receive, request ? &request->probe : &translation->thread->probe);
    if (request)
        describe_posting(translation, request, &receive);
    else
        give_probe_its_message(translation, &translation->thread->probe, &receive);
    receive.overtaken = request                         ? request->start.position
                        : call && call->meaning.library ? call->begin.position
                                                        : translation->file->size;

    add_event(translation, receive, NULL);
}

static void restore_envelope(struct translation *translation, const struct record_extras *extras,
                             struct event *event)
{
    int64_t peer = extra_number(extras, EXTRA_PEER, UNKNOWN);
    const struct comm_definition *comm =
        has_extra(extras, EXTRA_COMM)
            ? definition_of(&translation->definitions->comms, extras->values[EXTRA_COMM].commRef)
            : NULL;

    event->bytes = MAX(extra_number(extras, EXTRA_BYTES, UNKNOWN), UNKNOWN);
    event->peer = peer >= 0 && peer < RANK_LIMIT ? (int32_t)peer : UNKNOWN;
    event->tag = (int32_t)extra_number(extras, EXTRA_TAG, UNKNOWN);
    event->comm = use_comm(translation, comm).index;
}

void translate_test(struct translation *translation, uint64_t id,
                    const OTF2_AttributeList *attributes)
{
    struct event receive = event_now(translation, EVENT_RECEIVE);
    struct record_extras extras;

    read_attributes(translation->definitions, attributes, &extras, NULL);
    restore_envelope(translation, &extras, &receive);
    if (!receive.comm || receive.peer == UNKNOWN)
        return;
    const struct translated_request *request = close_request(translation, id);

    receive.request = request ? request->number : 0;
    receive.flags = EVENT_NUMBERED;
    receive.number = (uint64_t)UNKNOWN;
    imply(translation, &receive);
    add_event(translation, receive, NULL);
}

static struct event event_of_collective(struct translation *translation,
                                        const struct collective_part *part)
{
    struct used_comm comm = use_comm(translation, part->comm);
    struct event event = event_now(translation, EVENT_END);
    enum site_kind kind = meaning_of_operation(part->operation).kind;
    uint64_t bytes = part->sent ?: part->received;

    event.comm = comm.index;
    /* Some tracers give no sizes, and a collective of no size would count as one that cannot wait.
     */
    event.bytes = bytes && bytes <= INT64_MAX ? (int64_t)bytes : UNKNOWN;
    if (kind == KIND_ONE_TO_ALL || kind == KIND_ALL_TO_ONE)
        event.peer = part->root == OTF2_COLLECTIVE_ROOT_SELF
                         ? translation->process->rank
                         : world_rank_in(translation, comm, part->root);
    return event;
}

void translate_collective_begin(struct translation *translation)
{
    translation->thread->collective =
        add_event(translation, event_now(translation, EVENT_PLACEHOLDER), NULL);
    translation->thread->is_in_collective = true;
}

/* Whether no member can leave before all have entered. */
static bool orders_clocks(const struct translation *translation, const struct collective_part *part,
                          const struct event *collective)
{
    struct meaning meaning = meaning_of_operation(part->operation);
    const struct open_region *call = innermost_region(translation);
    const struct comm *comm = process_comm(translation->process, collective->comm);

    return !translation->definitions->is_ours && comm->kind == COMM_OF_MPI && !comm->remote_group &&
           !(call && call->meaning.traits & CALL_IS_NONBLOCKING) &&
           (meaning.kind == KIND_BARRIER ||
            (meaning.kind == KIND_ALL_TO_ALL && !meaning.traits && collective->bytes > 0));
}

void translate_collective_end(struct translation *translation, const struct collective_part *part)
{
    struct translated_thread *thread = translation->thread;
    struct event collective = event_of_collective(translation, part);
    struct open_region *call = innermost_region(translation);

    if (!thread->is_in_collective)
        translate_collective_begin(translation);
    thread->is_in_collective = false;
    /* Only some members make this call, so counting it would put the others out of step. */
    if (!collective.comm || (call && part->operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE &&
                             strstr(name_of_region(translation, call), "create_group")))
        return;
    thread->collective.event.comm = collective.comm;
    clock_samples_take_collective(&translation->findings.clock_samples, translation->process,
                                  &collective, meaning_of_operation(part->operation),
                                  thread->collective.event.time_ns);
    if (orders_clocks(translation, part, &collective)) {
        struct event exit = event_now(translation, EVENT_BARRIER_EXIT);

        exit.comm = collective.comm;
        thread->collective.event.kind = EVENT_BARRIER_ENTER;
        add_event(translation, exit, NULL);
    }
    event_file_amend(translation->file, &thread->collective);
    /* Score-P also counts MPI_Init and MPI_Comm_free among the collectives. */
    if (call && call->meaning.library && call->meaning.kind >= KIND_BARRIER) {
        call->has_collective = true;
        call->implied.count = 0;
        imply(translation, &collective);
    }
}

void translate_collective_completion(struct translation *translation, uint64_t id,
                                     const struct collective_part *part, uint64_t ordinal)
{
    struct translated_request *request = close_request(translation, id);
    struct event collective = event_of_collective(translation, part);
    struct event completion = event_now(translation, EVENT_COMPLETE);

    if (!request || request->sent.count || !collective.comm)
        return;
    struct meaning meaning = request->starter;

    if (!kind_is_collective(meaning.kind)) {
        meaning = meaning_of_operation(part->operation);
        meaning.traits |= CALL_IS_PERSISTENT;
    }
    collective.ordinal = ordinal;
    start_describe_collective(&request->start.event, &collective, meaning);
    event_file_amend(translation->file, &request->start);
    add_completion(translation, request);
    imply(translation, &completion);
    if (!request->has_call || !kind_is_collective(request->starter.kind))
        return;
    copy_address(&request->call_end.event, &collective);
    request->call_end.event.bytes = collective.bytes;
    request->call_end.event.flags |= EVENT_IS_COLLECTIVE;
    event_file_amend(translation->file, &request->call_end);
}

static void add_listed_events(struct translation *translation, enum extra extra, const char *list)
{
    for (char *end; *list; list = end) {
        long long number = strtoll(list, &end, 10);
        struct event partner = event_now(translation, EVENT_PARTNER);

        if (end == list)
            return;
        partner.peer = number >= 0 && number < RANK_LIMIT ? (int32_t)number : UNKNOWN;
        if (extra == EXTRA_PARTNERS)
            add_event(translation, partner, NULL);
        else
            (extra == EXTRA_STARTS ? translate_start : translate_completion)(
                translation, LISTED_REQUEST | (uint64_t)number);
    }
}

static int64_t time_off_cpu(const struct record_extras *extras, enum extra extra)
{
    return MAX(MIN(extra_number(extras, extra, 0), OFF_CPU_LIMIT_NS - 1), 0);
}

static void restore_own_call(struct translation *translation, const struct record_extras *extras,
                             struct event *end)
{
    const struct archive_definitions *definitions = translation->definitions;

    for (enum extra extra = EXTRA_PARTNERS; extra <= EXTRA_COMPLETES; extra++)
        if (has_extra(extras, extra))
            add_listed_events(translation, extra,
                              string_of(definitions, extras->values[extra].stringRef));
    for (unsigned part = 0; part < OFF_CPU_PART_COUNT; part++) {
        struct event off_cpu = request_event(end, EVENT_OFF_CPU, part);

        off_cpu.preempted_ns = time_off_cpu(extras, EXTRA_PREEMPTED_NS + part);
        off_cpu.blocked_ns = time_off_cpu(extras, EXTRA_BLOCKED_NS + part);
        if (off_cpu.preempted_ns || off_cpu.blocked_ns)
            add_event(translation, off_cpu, NULL);
    }
    if (has_extra(extras, EXTRA_BYTES))
        restore_envelope(translation, extras, end);
    end->flags |= has_extra(extras, EXTRA_ORDINAL) ? EVENT_IS_COLLECTIVE : 0;
    end->flags |= has_extra(extras, EXTRA_ERROR) ? EVENT_FAILED : 0;
    end->error = extra_number(extras, EXTRA_ERROR, extra_number(extras, EXTRA_ORDINAL, 0));
}

void describe_call(struct translation *translation, const struct record_extras *extras,
                   struct event *end)
{
    const struct open_region *call = innermost_region(translation);

    if (call->meaning.library)
        implied_envelope_apply(&call->implied, call->meaning.kind, end);
    if (translation->definitions->is_ours && extras->present)
        restore_own_call(translation, extras, end);
    else if (call->has_collective)
        end->flags |= EVENT_IS_COLLECTIVE;
    if (translation->definitions->is_of_eztrace && call->meaning.kind == KIND_WAIT &&
        !call->has_content && translation->has_posted_receive) {
        add_event(translation, unnamed_receive(end, call->begin.event.time_ns), NULL);
        translation->findings.has_unnamed_waits = true;
    }
}

void remember_call(struct translation *translation, const struct open_region *call,
                   const struct filed_event *end)
{
    struct translated_thread *thread = translation->thread;
    enum site_kind kind = call->meaning.kind;

    if (translation->definitions->is_ours || !call->meaning.library || kind == KIND_OTHER_CALL)
        return;
    translation->findings.unnamed_messages +=
        kind == KIND_EXCHANGE && !call->has_content && translation->definitions->is_of_eztrace;
    struct translated_request *request =
        call->starts == 1 ? &translation->requests.items[call->started_slot - 1] : NULL;

    if (request && request->is_open && !call->implied.count) {
        request->has_call = true;
        request->call_end = *end;
    }
    thread->probe.is_there =
        !call->has_content &&
        (kind == KIND_PROBE ||
         (kind == KIND_POLL && strstr(name_of_region(translation, call), "probe")));
    thread->probe.begin = call->begin;
    thread->probe.end = *end;
}
